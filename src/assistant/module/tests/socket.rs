//! Who may use the socket, and what it may replace.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, net::UnixListener},
    path::Path,
};

use tempfile::tempdir;
use tokio::net::UnixStream;

use super::ModuleSocket;

fn mode_of(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[tokio::test]
async fn a_stale_socket_is_replaced_by_a_private_one() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("m.sock");
    drop(UnixListener::bind(&path).unwrap());

    let _socket = ModuleSocket::bind(&path, None).await.unwrap();

    assert_eq!(mode_of(&path), 0o600);
}

#[tokio::test]
async fn a_socket_that_is_being_served_is_left_alone() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("m.sock");
    let _socket = ModuleSocket::bind(&path, None).await.unwrap();

    let error = ModuleSocket::bind(&path, None).await.err().unwrap();

    assert!(error.message.contains("another process"), "{error}");
    assert!(UnixStream::connect(&path).await.is_ok());
}

#[tokio::test]
async fn an_ordinary_file_is_left_alone() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("file");
    fs::write(&path, "mine").unwrap();

    let result = ModuleSocket::bind(&path, None).await;

    assert!(result.is_err());
    assert!(path.is_file());
}

#[tokio::test]
async fn dropping_the_socket_removes_its_file() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("m.sock");
    let socket = ModuleSocket::bind(&path, None).await.unwrap();

    drop(socket);

    assert!(!path.exists());
}

#[tokio::test]
async fn the_configured_group_may_use_the_socket() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("m.sock");
    let group = rustix::process::getgid().as_raw().to_string();

    let _socket = ModuleSocket::bind(&path, Some(&group)).await.unwrap();

    assert_eq!(mode_of(&path), 0o660);
}

#[tokio::test]
async fn no_socket_is_created_for_an_unknown_group() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("m.sock");

    let result = ModuleSocket::bind(&path, Some("no such group")).await;

    assert!(result.is_err());
    assert!(!path.exists());
}
