//! The console as a module of Eva's kernel: an MCP server on a Unix socket. Any other MCP client
//! can start the same server on standard input and output.
//!
//! The server offers the tools that read agents. It is also middleware: the kernel asks it before
//! certain steps, and the [`Gate`] decides whether each step may go ahead.

pub mod gate;
pub mod gated_call;
mod line_filter;
mod socket;
mod stdio;
#[cfg(test)]
mod tests;

use std::{io::Cursor, sync::Arc, task::Poll, time::Duration};

use futures_util::{StreamExt, stream};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest,
        CustomResult, ErrorCode, Implementation, ListToolsResult, MetaObject,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
    },
    service::{RequestContext, ServerInitializeError},
};
use serde_json::{Map, Value, json};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::UnixStream,
    sync::watch,
    task::JoinSet,
    time::sleep,
};
use tokio_util::io::{ReaderStream, StreamReader};

pub use self::socket::ModuleSocket;
use self::{
    gate::{Decision, Gate},
    line_filter::LineFilter,
};
use super::{Tools, tool::ToolDefinition};
use crate::{
    config::{Dialect, module::ModuleConfig},
    error::{Error, ErrorContext, Result},
    workflows::Services,
};

/// The JSON-RPC method with which the kernel asks the gate for a decision.
const GATE_METHOD: &str = "middleware/handle";
/// The key in the handshake under which a module lists the stages that it wants to be asked about.
const MIDDLEWARE_KEY: &str = "dev.eva/middleware";
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(200);

/// The MCP server. Its clones share their tools and their gate.
#[derive(Clone)]
pub struct ModuleServer {
    tools: Arc<Tools>,
    pub gate: Arc<Gate>,
    dialect: Arc<Dialect>,
}

impl ModuleServer {
    pub fn new(services: &Services, config: ModuleConfig) -> Result<Self> {
        let dialect = match &services.config.eva {
            Some(eva) => eva.connection.dialect.current(),
            None => Arc::new(Dialect::built_in()?),
        };
        let tools = Tools::for_module(services, &config.agents);

        let store = services.outbox.store.clone();
        let gate = Gate::new(config, store, services.config.actor.clone());

        Ok(Self {
            tools: Arc::new(tools),
            gate: Arc::new(gate),
            dialect,
        })
    }

    pub fn tools(&self) -> &Tools {
        &self.tools
    }

    /// Serves connections until this future is dropped. The kernel may reconnect at any time, and
    /// may have several connections open at once.
    pub async fn listen(&self, socket: ModuleSocket) {
        let mut connections = JoinSet::new();

        loop {
            match socket.listener.accept().await {
                Ok((stream, _address)) => {
                    connections.spawn(serve_socket_connection(self.clone(), stream));
                }
                // Most likely the process has run out of file descriptors for the moment.
                Err(_) => sleep(ACCEPT_RETRY_DELAY).await,
            }

            // Release the tasks of the connections that have ended.
            while connections.try_join_next().is_some() {}
        }
    }

    /// What the handshake tells the model about this module.
    fn description(&self) -> String {
        let names = self.tools.agent_names().join(", ");
        if names.is_empty() {
            return "An operator's console, which approves some of what you do".to_owned();
        }

        format!("Status, attention cases, settings and events of the AI agents {names}; read-only")
    }

    fn describe_tool(&self, tool: &ToolDefinition) -> Tool {
        let keys = &self.dialect.module;
        let appearance = json!({&keys.icon_key: tool.icon, &keys.brief_key: tool.caption});
        let schema = into_object(tool.spec.schema.clone());

        Tool::new(tool.spec.name, tool.spec.description.clone(), schema)
            .with_annotations(ToolAnnotations::new().read_only(true))
            .with_meta(MetaObject(into_object(appearance)))
    }

    /// Passes a request to the gate. `withdrawn` finishes if the kernel stops waiting.
    async fn ask_gate(&self, params: &Value, withdrawn: impl Future<Output = ()>) -> Decision {
        let stage = self.dialect.module.stage.text(params);
        let payload = self.dialect.module.payload.find(params);

        let (Some(stage), Some(payload)) = (stage, payload) else {
            return self.gate.on_unreadable_request().await;
        };
        self.gate
            .on_request(&stage, payload.clone(), &self.dialect, withdrawn)
            .await
    }
}

async fn serve_socket_connection(server: ModuleServer, stream: UnixStream) {
    let (reader, writer) = stream.into_split();

    // A failure ends only this connection, and the kernel can open another.
    let _ = serve_connection(server, reader, writer).await;
}

/// Speaks MCP on one connection until its input ends.
async fn serve_connection(
    server: ModuleServer,
    reader: impl AsyncRead + Send + Unpin + 'static,
    writer: impl AsyncWrite + Send + Unpin + 'static,
) -> Result<()> {
    let is_closed = watch::Sender::new(false);
    let handler = ConnectionHandler {
        server,
        is_closed: is_closed.clone(),
    };

    let mut filter = LineFilter::default();
    let readable_lines = ReaderStream::new(reader)
        .map(move |chunk| chunk.map(|bytes| Cursor::new(filter.feed(&bytes))));

    // This empty stream is polled only after the last line, when the kernel has disconnected.
    let signal_close = stream::poll_fn(move |_| {
        is_closed.send_replace(true);
        Poll::Ready(None)
    });
    let input = StreamReader::new(readable_lines.chain(signal_close));

    let session = match handler.serve((input, writer)).await {
        Ok(session) => session,
        Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        Err(error) => return Err(handshake_error(&error)),
    };

    session.waiting().await.context("the module stopped")?;
    Ok(())
}

fn handshake_error(error: &ServerInitializeError) -> Error {
    match error {
        // The library's own text for this quotes the client's whole message.
        ServerInitializeError::ExpectedInitializeRequest(_) => {
            Error::failed("the client did not begin with an initialize request")
        }
        other => Error::failed(other.to_string()).context("the client could not connect"),
    }
}

/// Answers the requests of one connection.
struct ConnectionHandler {
    server: ModuleServer,
    /// Becomes true when the kernel has closed the connection.
    is_closed: watch::Sender<bool>,
}

impl ServerHandler for ConnectionHandler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().build();
        let program = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        let mut info = ServerConfig::new(capabilities)
            .with_server_info(program)
            .with_instructions(self.server.description());

        let stages = self.server.gate.stages();
        if !stages.is_empty() {
            let stages_key = &self.server.dialect.module.stages_key;
            let meta = json!({MIDDLEWARE_KEY: {stages_key: stages}});
            info.meta = Some(MetaObject(into_object(meta)));
        }

        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let definitions = self.server.tools.definitions.iter();
        let tools = definitions.map(|tool| self.server.describe_tool(tool));

        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let input = Value::from(request.arguments);

        let result = match self.server.tools.call(&request.name, &input).await {
            Ok((answer, _card)) => CallToolResult::success(vec![ContentBlock::text(answer)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.message)]),
        };
        Ok(result.into())
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        if request.method != GATE_METHOD {
            let error = ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method, None);
            return Err(error);
        }

        // The kernel withdraws a request by cancelling it, or by closing the connection.
        let mut is_closed = self.is_closed.subscribe();
        let withdrawn = async {
            tokio::select! {
                () = context.ct.cancelled() => {}
                _ = is_closed.wait_for(|is_closed| *is_closed) => {}
            }
        };

        let params = request.params.unwrap_or_default();
        let decision = self.server.ask_gate(&params, withdrawn).await;

        Ok(CustomResult(decision.into_reply(&self.server.dialect)))
    }
}

fn into_object(value: Value) -> Map<String, Value> {
    match value {
        Value::Object(object) => object,
        _ => Map::new(),
    }
}
