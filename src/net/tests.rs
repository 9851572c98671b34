//! Real connections: TLS with a private CA and a client certificate, proxies, limits, paging and new tokens.

use std::{fs, sync::Arc};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpStream},
};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{RootCertStore, ServerConfig, pki_types::PrivateKeyDer, server::WebPkiClientVerifier},
};

use crate::{
    error::Result,
    files,
    model::ids::AgentId,
    testing::{TestEnv, fault_proxy::Fault},
    workflows::Services,
};

async fn name(services: Services) -> Result<String> {
    services.agents[AgentId::FIRST]
        .info()
        .await
        .map(|info| info.name)
}

/// Serves each connection with `serve`, which is also given one to the mail agent's tap. Returns the port.
async fn front<F: Future<Output = Option<()>> + Send + 'static>(
    rig: &TestEnv,
    serve: impl Fn(TcpStream, TcpStream) -> F + Send + 'static,
) -> u16 {
    let (listener, tap) = (
        TcpListener::bind("127.0.0.1:0").await.unwrap(),
        rig.mail.url.replace("http://", ""),
    );
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let agent = TcpStream::connect(&tap).await.unwrap();
            tokio::spawn(serve(client, agent));
        }
    });
    port
}

#[tokio::test]
async fn a_private_ca_and_a_client_certificate_work_and_their_absence_is_explained() {
    let rig = TestEnv::new().await;
    let mut authority = CertificateParams::new(Vec::new()).unwrap();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new(vec!["127.0.0.1".to_owned()])
        .unwrap()
        .signed_by(&key, &authority)
        .unwrap();
    let stranger = rcgen::generate_simple_self_signed(Vec::new()).unwrap().cert;
    for (file, pem) in [
        ("ca.pem", authority.pem()),
        ("other.pem", stranger.pem()),
        ("me.pem", certificate.pem() + &key.serialize_pem()),
    ] {
        fs::write(rig.folder.path().join(file), pem).unwrap();
    }
    let provider = Arc::new(tokio_rustls::rustls::crypto::aws_lc_rs::default_provider());
    let mut roots = RootCertStore::empty();
    roots.add(authority.der().clone()).unwrap();
    let server = ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .unwrap();
    let server = server.with_client_cert_verifier(
        WebPkiClientVerifier::builder_with_provider(roots.into(), provider)
            .build()
            .unwrap(),
    );
    let server = server.with_single_cert(
        vec![certificate.der().clone()],
        PrivateKeyDer::Pkcs8(key.serialize_der().into()),
    );
    let acceptor = TlsAcceptor::from(Arc::new(server.unwrap()));
    let port = front(&rig, move |client, mut agent| {
        let accepted = acceptor.accept(client);
        async move {
            copy_bidirectional(&mut accepted.await.ok()?, &mut agent)
                .await
                .ok()
                .map(drop)
        }
    });
    let url = format!("https://127.0.0.1:{}", port.await);

    assert_eq!(
        name(rig.services_at(&url, "ca_file = 'ca.pem'\nclient_cert = 'me.pem'"))
            .await
            .unwrap(),
        "Обработка почты"
    );
    assert!(
        name(rig.services_at(&url, "ca_file = 'ca.pem'"))
            .await
            .is_err()
    );
    assert!(
        name(rig.services_at(&url, "ca_file = 'other.pem'"))
            .await
            .unwrap_err()
            .to_string()
            .contains("Set ca_file")
    );
    assert!(
        name(rig.services_at(&url, "ca_file = 'mail'"))
            .await
            .unwrap_err()
            .message
            .contains("must hold a PEM")
    );
    assert_eq!(rig.mail.log().len(), 1);
}

#[tokio::test]
async fn a_socks_proxy_is_given_the_name_to_resolve() {
    let rig = TestEnv::new().await;
    let port = front(&rig, async |mut client, mut agent| {
        let (mut greeting, mut request) = ([0; 3], [0; 20]);
        client.read_exact(&mut greeting).await.ok()?;
        client.write_all(&[5, 0]).await.ok()?;
        client.read_exact(&mut request).await.ok()?;
        (&request[5..18] == b"agent.invalid").then_some(())?;
        client
            .write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])
            .await
            .ok()?;
        copy_bidirectional(&mut client, &mut agent)
            .await
            .ok()
            .map(drop)
    });
    let proxy = format!("proxy = 'socks5h://127.0.0.1:{}'", port.await);
    assert_eq!(
        name(rig.services_at("http://agent.invalid", &proxy))
            .await
            .unwrap(),
        "Обработка почты"
    );
}

#[tokio::test]
async fn an_http_proxy_is_given_the_whole_address() {
    let rig = TestEnv::new().await;
    rig.mail.inject(|_| {
        Some(Fault::json(
            200,
            &json!({"protocol_version": "1.0", "agent": {"name": "by proxy"}}),
        ))
    });
    assert_eq!(
        name(rig.services_at(
            "http://agent.invalid/v1",
            &format!("proxy = '{}'", rig.mail.url)
        ))
        .await
        .unwrap(),
        "by proxy"
    );
    assert_eq!(rig.mail.log()[0].path, "http://agent.invalid/v1/manifest");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let rig = TestEnv::new().await;
    let elsewhere = format!("{}/manifest", rig.billing.url);
    rig.mail.inject(move |_| {
        Some(Fault::Reply(
            307,
            vec![("location", elsewhere.clone())],
            Vec::new(),
            false,
        ))
    });
    assert!(
        name(rig.services(""))
            .await
            .unwrap_err()
            .to_string()
            .contains("No redirect is followed")
    );
    assert!(rig.billing.log().is_empty());
}

#[tokio::test]
async fn an_endless_reply_is_refused_at_the_limit() {
    let rig = TestEnv::new().await;
    rig.mail.inject(|_| {
        Some(Fault::Reply(
            200,
            Vec::new(),
            vec![vec![b' '; 1 << 20]; 17],
            true,
        ))
    });
    assert!(
        name(rig.services(""))
            .await
            .unwrap_err()
            .message
            .contains("16 MB")
    );
}

#[tokio::test]
async fn a_refusal_shows_its_code_and_request_id_and_a_new_token_is_picked_up() {
    let rig = TestEnv::new().await;
    let (token_file, services) = (rig.folder.path().join("mail"), rig.services(""));
    files::save(&token_file, b"rotated-away", true).unwrap();
    let error = name(services.clone()).await.unwrap_err();
    assert!(
        error.message.contains("UNAUTHORIZED")
            && error
                .message
                .contains(rig.mail.log()[0].header("x-request-id"))
    );
    assert_eq!((error.exit_code(), error.hint.is_some()), (4, true));
    files::save(
        &token_file,
        format!("\u{feff}{}\r\n", rig.agent().token).as_bytes(),
        true,
    )
    .unwrap();
    assert!(name(services).await.is_ok());
}

#[tokio::test]
async fn another_major_version_is_refused() {
    let rig = TestEnv::new().await;
    rig.agent().lock().manifest["protocol_version"] = "10.0".into();
    assert!(
        name(rig.services(""))
            .await
            .unwrap_err()
            .message
            .contains("10.0")
    );
}

/// The number of cases read from a list that `page` makes of the cases at each offset, or the complaint.
async fn listed(page: impl Fn(Vec<Value>) -> Value + Send + 'static) -> (usize, String) {
    let rig = TestEnv::new().await;
    rig.mail.inject(move |seen| {
        let offset = seen
            .path
            .split("offset=")
            .nth(1)
            .map_or(0, |rest| rest.split('&').next().unwrap().parse().unwrap());
        let cases = (offset..230)
            .take(100)
            .map(|id| json!({"id": id}))
            .collect();
        seen.path
            .starts_with("/attention-cases")
            .then(|| Fault::json(200, &page(cases)))
    });
    let agent = &rig.services("").agents[AgentId::FIRST];
    match agent.cases(Some("open")).await {
        Ok(listing) => (
            listing.cases.len(),
            listing
                .incomplete
                .map(|why| why.to_string())
                .unwrap_or_default(),
        ),
        Err(error) => (0, error.to_string()),
    }
}

#[tokio::test]
async fn every_page_is_read_and_a_list_that_is_not_understood_is_never_empty() {
    assert_eq!(
        listed(|cases| json!({"results": cases, "total": 230})).await,
        (230, String::new())
    );
    assert_eq!(listed(|cases| json!(cases)).await, (230, String::new()));
    let (count, complaint) = listed(|cases| json!({"cases": cases, "next": "same"})).await;
    assert!(
        count == 100 && complaint.contains("no progress"),
        "{complaint}"
    );
    let (_, complaint) = listed(|cases| json!({"rows": cases})).await;
    assert!(
        complaint.contains("the keys rows") && complaint.contains("list_items"),
        "{complaint}"
    );
}
