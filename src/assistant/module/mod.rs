//! The console as a module of Eva's: an MCP server with the read tools, and with the gate as middleware.

pub mod gate;
mod lines;
mod socket;
#[cfg(test)]
mod tests;

use std::{io::Cursor, sync::Arc, time::Duration};

use futures_util::StreamExt;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest,
        CustomResult, ErrorCode, Implementation, ListToolsResult, MetaObject,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
    },
    service::RequestContext,
};
use serde_json::{Value, json};
use tokio::{net::UnixStream, sync::watch, task::JoinSet, time::sleep};
use tokio_util::io::{ReaderStream, StreamReader};

pub use self::socket::Socket;
use self::{
    gate::Gate,
    lines::{HANDLE, Lines},
};
use super::Tools;
use crate::{config::Dialect, error::Result, workflows::Services};

#[derive(Clone)]
pub struct Server {
    tools: Arc<Tools>,
    pub gate: Arc<Gate>,
    dialect: Arc<Dialect>,
    /// Set when this copy's connection has ended.
    ended: watch::Sender<bool>,
}

impl Server {
    pub fn new(services: &Services, module: crate::config::module::Module) -> Result<Self> {
        let dialect = match &services.config.eva {
            Some(eva) => eva.connection.dialect.clone(),
            None => Dialect::plain()?.into(),
        };
        let tools = Arc::new(Tools::for_module(services, &module.agents));
        let gate = Arc::new(Gate::new(
            module,
            services.outbox.store.clone(),
            services.config.actor.clone(),
        ));
        Ok(Self {
            tools,
            gate,
            dialect,
            ended: watch::Sender::default(),
        })
    }

    pub fn tools(&self) -> &Tools {
        &self.tools
    }

    /// Until it is dropped. The kernel may come and go, and may hold several connections.
    pub async fn listen(&self, socket: Socket) {
        let mut connections = JoinSet::new();
        loop {
            match socket.listener.accept().await {
                Ok((stream, _)) => drop(
                    connections.spawn(
                        Self {
                            ended: watch::Sender::default(),
                            ..self.clone()
                        }
                        .converse(stream),
                    ),
                ),
                // Most likely there are no descriptors left for now.
                Err(_) => sleep(Duration::from_millis(200)).await,
            }
            while connections.try_join_next().is_some() {}
        }
    }

    async fn converse(self, stream: UnixStream) {
        let ((reader, writer), ended, mut lines) =
            (stream.into_split(), self.ended.clone(), Lines::default());
        let bounded = ReaderStream::new(reader)
            .map(move |chunk| chunk.map(|chunk| Cursor::new(lines.feed(&chunk))));
        let end = futures_util::stream::poll_fn(move |_| {
            ended.send_replace(true);
            std::task::Poll::Ready(None)
        });
        if let Ok(running) = self
            .serve((StreamReader::new(bounded.chain(end)), writer))
            .await
        {
            let _ = running.waiting().await;
        }
    }
}

fn object(value: Value) -> serde_json::Map<String, Value> {
    if let Value::Object(map) = value {
        map
    } else {
        serde_json::Map::new()
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let about = match self.tools.scope.names().join(", ") {
            names if names.is_empty() => {
                "An operator's console, which approves some of what you do".to_owned()
            }
            names => format!(
                "Status, attention cases, settings and events of the AI agents {names}; read-only"
            ),
        };
        let mut info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(
                env!("CARGO_PKG_NAME"),
                env!("CARGO_PKG_VERSION"),
            ))
            .with_instructions(about);
        let stages = Some(self.gate.stages()).filter(|stages| !stages.is_empty());
        info.meta = stages.map(|stages| {
            MetaObject(object(
                json!({"dev.eva/middleware": {&self.dialect.module.stages_key: stages}}),
            ))
        });
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.tools.definitions.iter().map(|tool| {
            let looks = json!({&self.dialect.module.icon_key: tool.icon, &self.dialect.module.brief_key: tool.brief});
            Tool::new(tool.spec.name, tool.spec.description.clone(), object(tool.spec.schema.clone()))
                .with_annotations(ToolAnnotations::new().read_only(true))
                .with_meta(MetaObject(object(looks)))
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(match self
            .tools
            .call(&request.name, &request.arguments.into())
            .await
        {
            Ok((text, _)) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.message)]),
        }
        .into())
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        if request.method != HANDLE {
            return Err(ErrorData::new(
                ErrorCode::METHOD_NOT_FOUND,
                request.method,
                None,
            ));
        }
        let (params, dialect, mut ended) = (
            request.params.unwrap_or_default(),
            &self.dialect,
            self.ended.subscribe(),
        );
        let Some((stage, payload)) = dialect
            .module
            .stage
            .text(&params)
            .zip(dialect.module.payload.find(&params))
        else {
            return Ok(CustomResult(
                self.gate.handle_unreadable().await.reply(dialect),
            ));
        };
        let withdrawn = async {
            tokio::select! {
                () = context.ct.cancelled() => {}
                _ = ended.wait_for(|has_ended| *has_ended) => {}
            }
        };
        Ok(CustomResult(
            self.gate
                .handle(&stage, payload.clone(), dialect, withdrawn)
                .await
                .reply(dialect),
        ))
    }
}
