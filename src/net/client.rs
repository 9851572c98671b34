//! Builds the `reqwest` client for a connection, with its proxy and its TLS certificates.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    path::Path,
};

use reqwest::{Certificate, Client, ClientBuilder, Identity, Proxy, redirect};

use super::failure;
use crate::{
    config::{Connection, Limits},
    error::{Error, Result},
    files,
};

const USER_AGENT: &str = concat!("eva-console/", env!("CARGO_PKG_VERSION"));
const MAX_PEM_BYTES: u64 = 4 * 1024 * 1024;

/// `localhost` is trusted with plain HTTP, so it must mean this machine even on a host that has no
/// `/etc/hosts` and would ask DNS. The port comes from the URL.
const LOCALHOST: [SocketAddr; 2] = [
    SocketAddr::new(IpAddr::V6(Ipv6Addr::LOCALHOST), 0),
    SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0),
];

/// Builds a client that never follows a redirect and never retries a request.
pub fn build(connection: &Connection, limits: Limits) -> Result<Client> {
    // Connecting times out before the whole request does. A request that was never sent can then
    // be told from one that was sent and not answered.
    let connect_timeout = limits.call_timeout / 3;

    let mut builder = Client::builder()
        .user_agent(USER_AGENT)
        .redirect(redirect::Policy::none())
        .retry(reqwest::retry::never())
        .resolve_to_addrs("localhost", &LOCALHOST)
        .connect_timeout(connect_timeout);
    builder = with_proxy(builder, connection)?;
    builder = with_trusted_certificates(builder, connection)?;
    if let Some(path) = &connection.client_cert {
        builder = builder.identity(read_client_certificate(path)?);
    }

    builder.build().map_err(|error| {
        let cause = failure::root_cause(&error);
        Error::usage(format!("cannot set up TLS: {cause}"))
            .with_hint("Check ca_file and client_cert, or install the system's certificates")
    })
}

/// Uses the configured proxy. With none, the environment's proxy is used, except for this machine.
fn with_proxy(builder: ClientBuilder, connection: &Connection) -> Result<ClientBuilder> {
    match &connection.proxy {
        Some(address) => {
            let proxy = Proxy::all(address).map_err(|_| Error::usage("proxy is not an address"))?;
            Ok(builder.proxy(proxy))
        }
        None if connection.address.is_loopback() => Ok(builder.no_proxy()),
        None => Ok(builder),
    }
}

/// Trusts the certificates in `ca_file`, or else the system's.
fn with_trusted_certificates(
    builder: ClientBuilder,
    connection: &Connection,
) -> Result<ClientBuilder> {
    if let Some(path) = &connection.ca_file {
        return Ok(builder.tls_certs_only(read_ca_file(path)?));
    }

    let proxy = connection.proxy.as_deref().unwrap_or_default();
    let uses_tls = connection.address.is_https() || proxy.starts_with("https");
    if uses_tls {
        Ok(builder)
    } else {
        // Loading the system's certificates fails on a machine that has none, and plain HTTP must
        // work there too.
        Ok(builder.tls_certs_only([]))
    }
}

fn read_ca_file(path: &Path) -> Result<Vec<Certificate>> {
    let pem = read_pem("ca_file", path)?;

    match Certificate::from_pem_bundle(pem.as_bytes()) {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(Error::usage(format!(
            "ca_file: {} must hold a PEM certificate",
            path.display()
        ))),
    }
}

fn read_client_certificate(path: &Path) -> Result<Identity> {
    let pem = read_pem("client_cert", path)?;

    Identity::from_pem(pem.as_bytes()).map_err(|_| {
        Error::usage(format!(
            "client_cert: {} must hold a PEM certificate and its unencrypted key",
            path.display()
        ))
    })
}

fn read_pem(config_key: &str, path: &Path) -> Result<String> {
    files::read_text(path, MAX_PEM_BYTES)
        .map_err(|error| Error::usage(error.message).context(config_key))
}
