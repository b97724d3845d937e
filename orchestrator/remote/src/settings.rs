//! Which server to use, and how to prove who is calling.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use http::Uri;
use tonic::metadata::{AsciiMetadataKey, AsciiMetadataValue, MetadataMap};
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};

use crate::Warning;

/// It holds credentials, so it cannot be printed.
#[derive(Clone)]
pub struct Settings {
    pub url: String,
    pub writes: bool,
    pub executes: bool,
    /// Sorted, as the specification asks.
    pub platform: BTreeMap<String, String>,
    pub headers: Vec<(String, String)>,
    pub authority: Option<PathBuf>,
    pub identity: Option<PathBuf>,
    /// How long a call may go with no answer or progress.
    pub timeout: Duration,
}

pub(crate) struct Address {
    /// For messages.
    pub shown: String,
    pub instance: String,
    pub headers: MetadataMap,
}

impl Settings {
    pub fn new(url: String) -> Self {
        Self {
            url,
            writes: false,
            executes: false,
            platform: BTreeMap::new(),
            headers: Vec::new(),
            authority: None,
            identity: None,
            timeout: Duration::from_secs(10),
        }
    }

    /// No error quotes the URL or a header's value, since either may hold a password.
    pub(crate) fn check(&self) -> Result<(Address, Endpoint), Warning> {
        let form =
            "write grpcs://HOST[:PORT][/INSTANCE], or grpc:// for no TLS; credentials go in OPFORGE_REMOTE_HEADERS";
        let garbled = || ("the server's address is not of the right form".to_owned(), form.to_owned());
        let uri = self.url.parse::<Uri>().ok().filter(|_| !self.url.contains(['@', '?', '#'])).ok_or_else(garbled)?;
        let (has_tls, authority) = match (uri.scheme_str(), uri.authority()) {
            (Some(scheme @ ("grpc" | "grpcs")), Some(authority)) => (scheme == "grpcs", authority),
            _ => return Err(garbled()),
        };
        // A port that is no number would be passed over, and the default one called.
        if authority.host().is_empty() || authority.port().is_none() && authority.host() != authority.as_str() {
            return Err(garbled());
        }
        let host = authority.host().trim_matches(['[', ']']);
        let is_here = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
        if !has_tls && (!is_here && !self.headers.is_empty() || self.authority.is_some() || self.identity.is_some()) {
            return Err((
                format!("{authority} is given credentials or certificates, but no TLS"),
                "use grpcs://".to_owned(),
            ));
        }

        let scheme = if has_tls { "https" } else { "http" };
        let endpoint = Endpoint::from_shared(format!("{scheme}://{authority}")).map_err(|_| garbled())?;
        let mut endpoint =
            endpoint.user_agent(concat!("opforge/", env!("CARGO_PKG_VERSION"))).map_err(|_| garbled())?;
        if has_tls {
            endpoint = endpoint.tls_config(self.tls()?.domain_name(host)).map_err(|error| {
                let cause = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
                let help =
                    "OPFORGE_REMOTE_CA names PEM certificates, and OPFORGE_REMOTE_IDENTITY one with its private key";
                (format!("cannot set up TLS: {cause}"), help.to_owned())
            })?;
        }
        let instance = uri.path().trim_matches('/').to_owned();
        let address = Address { shown: format!("the server {authority}"), instance, headers: self.metadata()? };
        Ok((address, endpoint.http2_adaptive_window(true)))
    }

    fn tls(&self) -> Result<ClientTlsConfig, Warning> {
        let read = |path: &Path| {
            std::fs::read(path)
                .map_err(|error| (format!("cannot read {}: {error}", path.display()), "name a PEM file".to_owned()))
        };
        let tls = match &self.authority {
            Some(path) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read(path)?)),
            None => ClientTlsConfig::new().with_native_roots(),
        };
        let identity = self.identity.as_deref().map(read).transpose()?;
        Ok(identity.into_iter().fold(tls, |tls, pem| tls.identity(Identity::from_pem(&pem, &pem))))
    }

    fn metadata(&self) -> Result<MetadataMap, Warning> {
        let mut metadata = MetadataMap::new();
        for (number, (name, value)) in (1..).zip(&self.headers) {
            let (Ok(name), Ok(mut value)) = (name.parse::<AsciiMetadataKey>(), value.parse::<AsciiMetadataValue>())
            else {
                return Err((
                    format!("header {number} for the server is not valid"),
                    "write NAME: VALUE, in ASCII".to_owned(),
                ));
            };
            value.set_sensitive(true);
            metadata.append(name, value);
        }
        Ok(metadata)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(url: &str) -> Result<String, String> {
        let settings = Settings { headers: vec![("key".into(), "hunter2".into())], ..Settings::new(url.to_owned()) };
        settings.check().map(|(address, _)| address.instance).map_err(|(message, _)| message)
    }

    #[test]
    fn the_path_is_the_instance() {
        assert_eq!(check("grpc://127.0.0.1:9/a/b/"), Ok("a/b".to_owned()));
        assert_eq!(check("grpc://[::1]:9"), Ok(String::new()));
    }

    #[test]
    fn credentials_do_not_leave_the_machine_in_the_clear() {
        assert!(check("grpc://farm.invalid").unwrap_err().contains("no TLS"));
    }

    #[test]
    fn a_bad_address_is_not_quoted() {
        for url in
            ["grpcs://me:hunter2@localhost", "localhost:9", "grpc://localhost:hunter2", "grpc://localhost/?hunter2", ""]
        {
            assert_eq!(check(url), Err("the server's address is not of the right form".to_owned()), "{url}");
        }
    }
}
