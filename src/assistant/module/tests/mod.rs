//! Tests of the module, in which the test plays the kernel at the other end of a real socket.

mod gate;
mod socket;
mod tools;

use std::{path::PathBuf, time::Duration};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
    time::timeout,
};
use uuid::Uuid;

use super::{ModuleServer, ModuleSocket};
use crate::{testing::TestEnv, workflows::Services};

const REPLY_TIMEOUT: Duration = Duration::from_secs(30);

/// A module that is being served.
struct TestModule {
    env: TestEnv,
    services: Services,
    server: ModuleServer,
    socket_path: PathBuf,
}

impl TestModule {
    /// `config` is what follows `[module]` in the config file.
    async fn serve(config: &str) -> Self {
        let env = TestEnv::new().await;
        let services = env.services(&format!("[module]\n{config}"));
        let server = ModuleServer::new(&services, services.config.module.clone()).unwrap();

        let socket_path = env.folder.path().join("m.sock");
        let socket = ModuleSocket::bind(&socket_path, None).await.unwrap();
        let listening_server = server.clone();
        tokio::spawn(async move { listening_server.listen(socket).await });

        Self {
            env,
            services,
            server,
            socket_path,
        }
    }

    /// Connects as the kernel, and completes the handshake.
    async fn connect(&self) -> FakeKernel {
        let stream = UnixStream::connect(&self.socket_path).await.unwrap();
        let mut kernel = FakeKernel {
            stream: BufReader::new(stream),
            handshake: Value::Null,
        };

        let params = json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "kernel", "version": "1"},
        });
        kernel.handshake = kernel.request("initialize", params).await;

        let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        kernel.send_line(&initialized.to_string()).await;

        kernel
    }
}

/// The kernel's end of one connection.
struct FakeKernel {
    stream: BufReader<UnixStream>,
    /// The module's reply to `initialize`.
    handshake: Value,
}

impl FakeKernel {
    async fn send_line(&mut self, line: &str) {
        let line = format!("{line}\n");

        self.stream.write_all(line.as_bytes()).await.unwrap();
    }

    /// Sends a request without waiting for its result.
    async fn send(&mut self, method: &str, params: Value) {
        let id = Uuid::new_v4().to_string();
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});

        self.send_line(&request.to_string()).await;
    }

    async fn next_result(&mut self) -> Value {
        let mut line = String::new();
        let read = self.stream.read_line(&mut line);
        timeout(REPLY_TIMEOUT, read).await.unwrap().unwrap();

        let reply: Value = serde_json::from_str(&line).unwrap();
        reply["result"].clone()
    }

    async fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).await;

        self.next_result().await
    }
}
