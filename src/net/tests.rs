//! Tests over real local connections: TLS, proxies, limits, paging and renewed tokens.

use std::{fs, io, path::Path, sync::Arc, time::Duration};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpStream},
};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        RootCertStore, ServerConfig, crypto::aws_lc_rs, pki_types::PrivateKeyDer,
        server::WebPkiClientVerifier,
    },
};

use super::Call;
use crate::{
    error::Result,
    files,
    files::IfExists,
    model::ids::AgentId,
    testing::{TestEnv, fault_proxy::Fault},
    workflows::Services,
};

const MAIL_AGENT_NAME: &str = "Mail processing";
const CASE_COUNT: usize = 230;
const PAGE_SIZE: usize = 100;

/// Asks the first agent for its name, which is the simplest request that uses a connection.
async fn fetch_agent_name(services: &Services) -> Result<String> {
    let info = services.agents[AgentId::FIRST].info().await?;
    Ok(info.name)
}

/// Starts a server in front of the mail agent, and returns its port.
///
/// For each client, `relay` is given the client's connection and a new one to the agent.
async fn start_relay<F: Future<Output = io::Result<()>> + Send + 'static>(
    env: &TestEnv,
    relay: impl Fn(TcpStream, TcpStream) -> F + Send + 'static,
) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let agent_address = env.mail.url.replace("http://", "");

    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let agent = TcpStream::connect(&agent_address).await.unwrap();
            tokio::spawn(relay(client, agent));
        }
    });
    port
}

/// Sets up TLS with a private CA and a required client certificate.
///
/// Writes the CA's certificate to `ca.pem` in `folder`, and a client certificate to `client.pem`.
fn private_tls_config(folder: &Path) -> ServerConfig {
    let mut ca_params = CertificateParams::new(Vec::new()).unwrap();
    ca_params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let ca = CertifiedIssuer::self_signed(ca_params, KeyPair::generate().unwrap()).unwrap();
    fs::write(folder.join("ca.pem"), ca.pem()).unwrap();

    // The server and the client use the same certificate.
    let key = KeyPair::generate().unwrap();
    let params = CertificateParams::new(vec!["127.0.0.1".to_owned()]).unwrap();
    let certificate = params.signed_by(&key, &ca).unwrap();
    let client_pem = certificate.pem() + &key.serialize_pem();
    fs::write(folder.join("client.pem"), client_pem).unwrap();

    let provider = Arc::new(aws_lc_rs::default_provider());
    let mut roots = RootCertStore::empty();
    roots.add(ca.der().clone()).unwrap();
    let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
        .build()
        .unwrap();

    let private_key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(verifier)
        .with_single_cert(vec![certificate.der().clone()], private_key)
        .unwrap()
}

/// Puts the mail agent behind private TLS, and connects to it with the given config lines.
async fn connect_over_tls(env: &TestEnv, config_lines: &str) -> Services {
    let acceptor = TlsAcceptor::from(Arc::new(private_tls_config(env.folder.path())));
    let port = start_relay(env, move |client, mut agent| {
        let handshake = acceptor.accept(client);
        async move {
            let mut client = handshake.await?;
            copy_bidirectional(&mut client, &mut agent).await?;
            Ok(())
        }
    })
    .await;

    env.services_at(&format!("https://127.0.0.1:{port}"), config_lines)
}

#[tokio::test]
async fn a_private_ca_and_a_client_certificate_work() {
    let env = TestEnv::new().await;
    let services = connect_over_tls(&env, "ca_file = 'ca.pem'\nclient_cert = 'client.pem'").await;

    let name = fetch_agent_name(&services).await.unwrap();

    assert_eq!(name, MAIL_AGENT_NAME);
    assert_eq!(env.mail.requests().len(), 1);
}

#[tokio::test]
async fn a_request_without_the_client_certificate_does_not_reach_the_agent() {
    let env = TestEnv::new().await;
    let services = connect_over_tls(&env, "ca_file = 'ca.pem'").await;

    assert!(fetch_agent_name(&services).await.is_err());
    assert!(env.mail.requests().is_empty());
}

#[tokio::test]
async fn a_server_that_another_ca_signed_is_refused_with_advice() {
    let env = TestEnv::new().await;
    let other_ca = rcgen::generate_simple_self_signed(Vec::new()).unwrap().cert;
    fs::write(env.folder.path().join("other.pem"), other_ca.pem()).unwrap();
    let services = connect_over_tls(&env, "ca_file = 'other.pem'").await;

    let error = fetch_agent_name(&services).await.unwrap_err();

    assert!(error.to_string().contains("Set ca_file"), "{error}");
    assert!(env.mail.requests().is_empty());
}

#[tokio::test]
async fn a_ca_file_without_a_certificate_is_explained() {
    let env = TestEnv::new().await;
    fs::write(env.folder.path().join("notes.txt"), "no certificate").unwrap();
    let services = connect_over_tls(&env, "ca_file = 'notes.txt'").await;

    let error = fetch_agent_name(&services).await.unwrap_err();

    assert!(error.message.contains("must hold a PEM"), "{error}");
    assert!(env.mail.requests().is_empty());
}

/// Acts as a SOCKS5 proxy that serves only a client that asks for `agent.invalid` by name.
async fn relay_as_socks_proxy(mut client: TcpStream, mut agent: TcpStream) -> io::Result<()> {
    const NO_AUTHENTICATION: [u8; 2] = [5, 0];
    const CONNECTED: [u8; 10] = [5, 0, 0, 1, 0, 0, 0, 0, 0, 0];
    const HOST: &[u8] = b"agent.invalid";
    const HEADER_BYTES: usize = 5;
    const PORT_BYTES: usize = 2;

    let mut greeting = [0; 3];
    client.read_exact(&mut greeting).await?;
    client.write_all(&NO_AUTHENTICATION).await?;

    let mut request = [0; HEADER_BYTES + HOST.len() + PORT_BYTES];
    client.read_exact(&mut request).await?;
    assert!(request[HEADER_BYTES..].starts_with(HOST));
    client.write_all(&CONNECTED).await?;

    copy_bidirectional(&mut client, &mut agent).await?;
    Ok(())
}

#[tokio::test]
async fn a_socks_proxy_is_given_the_name_to_resolve() {
    let env = TestEnv::new().await;
    let port = start_relay(&env, relay_as_socks_proxy).await;
    let proxy_line = format!("proxy = 'socks5h://127.0.0.1:{port}'");
    let services = env.services_at("http://agent.invalid", &proxy_line);

    let name = fetch_agent_name(&services).await.unwrap();

    assert_eq!(name, MAIL_AGENT_NAME);
}

#[tokio::test]
async fn an_http_proxy_is_given_the_whole_address() {
    let env = TestEnv::new().await;
    let manifest = json!({"protocol_version": "1.0", "agent": {"name": "by proxy"}});
    env.mail.inject(move |_| Some(Fault::json(200, &manifest)));
    let proxy_line = format!("proxy = '{}'", env.mail.url);
    let services = env.services_at("http://agent.invalid/v1", &proxy_line);

    let name = fetch_agent_name(&services).await.unwrap();

    assert_eq!(name, "by proxy");
    assert_eq!(
        env.mail.requests()[0].path,
        "http://agent.invalid/v1/manifest"
    );
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let env = TestEnv::new().await;
    let other_agent = format!("{}/manifest", env.billing.url);
    env.mail.inject(move |_| {
        let headers = vec![("location", other_agent.clone())];
        let stays_open = false;
        Some(Fault::Reply(307, headers, Vec::new(), stays_open))
    });

    let error = fetch_agent_name(&env.services("")).await.unwrap_err();

    assert!(error.to_string().contains("No redirect is followed"));
    assert!(env.billing.requests().is_empty());
}

#[tokio::test]
async fn an_endless_reply_is_refused_at_the_limit() {
    let env = TestEnv::new().await;
    env.mail.inject(|_| {
        let megabyte = vec![b' '; 1024 * 1024];
        let stays_open = true;
        Some(Fault::Reply(
            200,
            Vec::new(),
            vec![megabyte; 17],
            stays_open,
        ))
    });

    let error = fetch_agent_name(&env.services("")).await.unwrap_err();

    assert!(error.message.contains("16 MB"), "{error}");
}

#[tokio::test]
async fn a_reply_that_stalls_is_reported_with_the_timeout_of_its_own_call() {
    let env = TestEnv::new().await;
    env.mail.inject(|_| {
        let stays_open = true;
        Some(Fault::Reply(
            200,
            Vec::new(),
            vec![b"{".to_vec()],
            stays_open,
        ))
    });
    let services = env.services("");
    let http = services.agents[AgentId::FIRST].http();
    let call = Call {
        timeout: Some(Duration::from_secs(120)),
        ..Call::get("/status")
    };
    let response = http.open(&call).await.unwrap();

    let error = http
        .read_body(response, &call, Duration::ZERO)
        .await
        .unwrap_err();

    assert_eq!(error.message, "no answer within 120 s");
}

fn write_mail_token(env: &TestEnv, text: &str) {
    files::save(
        &env.folder.path().join("mail"),
        text.as_bytes(),
        IfExists::Replace,
    )
    .unwrap();
}

#[tokio::test]
async fn a_refusal_shows_its_code_and_request_id() {
    let env = TestEnv::new().await;
    write_mail_token(&env, "revoked-token");

    let error = fetch_agent_name(&env.services("")).await.unwrap_err();

    let requests = env.mail.requests();
    assert!(error.message.contains("UNAUTHORIZED"));
    assert!(error.message.contains(requests[0].header("x-request-id")));
    assert_eq!(error.exit_code(), 4);
    assert!(error.hint.is_some());
}

#[tokio::test]
async fn a_new_token_in_the_file_is_used_after_a_refusal() {
    let env = TestEnv::new().await;
    let services = env.services("");
    write_mail_token(&env, "revoked-token");
    assert!(fetch_agent_name(&services).await.is_err());

    let as_saved_on_windows = format!("\u{feff}{}\r\n", env.mail_agent().token);
    write_mail_token(&env, &as_saved_on_windows);

    assert!(fetch_agent_name(&services).await.is_ok());
}

#[tokio::test]
async fn another_major_version_is_refused() {
    let env = TestEnv::new().await;
    env.mail_agent().lock().manifest["protocol_version"] = "10.0".into();

    let error = fetch_agent_name(&env.services("")).await.unwrap_err();

    assert!(error.message.contains("10.0"), "{error}");
}

/// What came of listing the cases.
struct ListedCases {
    count: usize,
    /// Why the list is incomplete, if it is.
    warning: Option<String>,
}

/// Lists the cases of an agent that wraps each page of cases with `make_page`.
async fn list_cases(
    make_page: impl Fn(Vec<Value>) -> Value + Send + 'static,
) -> Result<ListedCases> {
    let env = TestEnv::new().await;
    env.mail.inject(move |request| {
        if !request.path.starts_with("/attention-cases") {
            return None;
        }
        let ids = (offset_parameter(&request.path)..CASE_COUNT).take(PAGE_SIZE);
        let cases = ids.map(|id| json!({"id": id})).collect();
        Some(Fault::json(200, &make_page(cases)))
    });

    let services = env.services("");
    let listing = services.agents[AgentId::FIRST].cases(Some("open")).await?;
    Ok(ListedCases {
        count: listing.cases.len(),
        warning: listing.incomplete.map(|reason| reason.to_string()),
    })
}

fn offset_parameter(path_and_query: &str) -> usize {
    let Some((_, rest)) = path_and_query.split_once("offset=") else {
        return 0;
    };
    rest.split('&').next().unwrap().parse().unwrap()
}

#[tokio::test]
async fn every_page_is_read_when_pages_give_a_total() {
    let page_with_total = |cases| json!({"results": cases, "total": CASE_COUNT});

    let listed = list_cases(page_with_total).await.unwrap();

    assert_eq!(listed.count, CASE_COUNT);
    assert_eq!(listed.warning, None);
}

#[tokio::test]
async fn every_page_is_read_when_pages_are_bare_lists() {
    let listed = list_cases(Value::Array).await.unwrap();

    assert_eq!(listed.count, CASE_COUNT);
    assert_eq!(listed.warning, None);
}

#[tokio::test]
async fn a_cursor_that_never_moves_ends_the_list_with_a_warning() {
    let page_with_stuck_cursor = |cases| json!({"cases": cases, "next": "same"});

    let listed = list_cases(page_with_stuck_cursor).await.unwrap();

    assert_eq!(listed.count, PAGE_SIZE);
    assert!(listed.warning.unwrap().contains("no progress"));
}

#[tokio::test]
async fn a_page_that_is_not_understood_is_an_error_and_not_an_empty_list() {
    let page_with_unknown_key = |cases| json!({"rows": cases, "others": [{"id": 1}]});

    let result = list_cases(page_with_unknown_key).await;

    let message = result.err().unwrap().to_string();
    assert!(message.contains("the keys rows"), "{message}");
    assert!(message.contains("list_items"), "{message}");
}
