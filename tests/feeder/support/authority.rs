//! A private certificate authority, and a certificate that it issued for loopback.

use std::fs;
use std::path::PathBuf;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;
use zerobus_feeder::emulator::TlsFiles;

pub struct Authority {
    folder: TempDir,
}

impl Authority {
    pub fn new() -> Self {
        let mut root = CertificateParams::default();
        root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        root.distinguished_name.push(DnType::CommonName, format!("Test authority {}", rand::random::<u64>()));
        let root = CertifiedIssuer::self_signed(root, KeyPair::generate().unwrap()).unwrap();
        let (key, names) = (KeyPair::generate().unwrap(), ["localhost".into(), "127.0.0.1".into()]);
        let certificate = CertificateParams::new(names).unwrap().signed_by(&key, &root).unwrap();

        let authority = Self { folder: TempDir::new().unwrap() };
        let files = authority.server_files();
        fs::write(authority.root(), root.pem()).unwrap();
        fs::write(files.certificate, certificate.pem()).unwrap();
        fs::write(files.key, key.serialize_pem()).unwrap();
        authority
    }

    /// For `SSL_CERT_FILE`.
    pub fn root(&self) -> PathBuf {
        self.folder.path().join("root.pem")
    }

    /// For `EmulatorOptions::tls`.
    pub fn server_files(&self) -> TlsFiles {
        TlsFiles {
            certificate: self.folder.path().join("server.pem"),
            key: self.folder.path().join("server.key"),
        }
    }
}
