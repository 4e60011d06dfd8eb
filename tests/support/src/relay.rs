//! Stands in front of a server on loopback. It counts the bytes, and can add TLS.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;

use crate::Server;

pub struct Relay {
    /// In PEM. Empty without TLS.
    pub certificate: String,
    server: Server,
    sent: Arc<AtomicU64>,
}

impl Relay {
    pub fn start(target: &str) -> Self {
        Self::serve(target, None, String::new())
    }

    /// For gRPC.
    pub fn with_tls(target: &str) -> Self {
        let own = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        let key = PrivateKeyDer::try_from(own.signing_key.serialize_der()).unwrap();
        let builder = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let mut config = builder.with_single_cert(vec![own.cert.der().clone()], key).unwrap();
        config.alpn_protocols = vec![b"h2".into()];
        Self::serve(target, Some(Arc::new(config).into()), own.cert.pem())
    }

    pub fn address(&self) -> String {
        self.server.address.to_string()
    }

    /// By the clients, since the last call.
    pub fn take_bytes_sent(&self) -> u64 {
        self.sent.swap(0, SeqCst)
    }

    fn serve(target: &str, tls: Option<TlsAcceptor>, certificate: String) -> Self {
        let (target, sent) = (target.to_owned(), Arc::<AtomicU64>::default());
        let counted = sent.clone();
        let server = Server::run(move |listener| async move {
            while let Ok((client, _)) = listener.accept().await {
                let (target, tls, sent) = (target.clone(), tls.clone(), counted.clone());
                tokio::spawn(async move {
                    client.set_nodelay(true)?;
                    match tls {
                        Some(tls) => join(tls.accept(client).await?, &target, &sent).await,
                        None => join(client, &target, &sent).await,
                    }
                });
            }
        });
        Self { certificate, server, sent }
    }
}

async fn join(client: impl AsyncRead + AsyncWrite + Send + 'static, target: &str, sent: &AtomicU64) -> io::Result<()> {
    let server = TcpStream::connect(target).await?;
    server.set_nodelay(true)?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (io::split(client), server.into_split());
    tokio::spawn(async move { io::copy(&mut from_server, &mut to_client).await });
    let mut buffer = vec![0; 1 << 16];
    loop {
        let count = from_client.read(&mut buffer).await?;
        sent.fetch_add(count as u64, SeqCst);
        if count == 0 {
            return Ok(());
        }
        to_server.write_all(&buffer[..count]).await?;
    }
}
