//! Calls to one server, each with the credentials, a time limit and retries.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use http::uri::PathAndQuery;
use prost::Message;
use tokio_stream::Stream;
use tonic::client::Grpc;
use tonic::metadata::{MetadataMap, MetadataValue};
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Request, Status, Streaming};
use tonic_prost::ProstCodec;

use crate::messages::{Capabilities, Instance, Platform, Property, RequestMetadata, SHA_256};
use crate::settings::{Address, Settings};

/// The pauses between the tries of one call, before jitter.
const PAUSES: [u64; 3] = [50, 200, 600];
/// gRPC's usual limit on a message is 4 MiB, whatever a server says of its batches. Less keeps a slow link in time.
const LARGEST_BATCH: usize = 1 << 20;
const LARGEST_ANSWER: usize = 64 << 20;

pub(crate) struct Connection {
    channel: Channel,
    headers: MetadataMap,
    pub instance: String,
    pub platform: Option<Platform>,
    pub timeout: Duration,
    pub batch_size: usize,
    pub blob_size: i64,
    pub may_write: bool,
    pub may_execute: bool,
    /// It is older than version 2.1, and knows no `output_paths`.
    pub is_old: bool,
    /// When one of this client's actions last ended there.
    pub last_end: Mutex<Instant>,
}

impl Connection {
    /// Asks what the server can do.
    pub(crate) async fn open(endpoint: &Endpoint, address: &Address, settings: &Settings) -> Result<Self, Status> {
        let property = |name: &str, value: &str| Property { name: name.to_owned(), value: value.to_owned() };
        let properties: Vec<Property> = settings.platform.iter().map(|(name, value)| property(name, value)).collect();
        let caller = RequestMetadata { tool: Some(property("opforge", env!("CARGO_PKG_VERSION"))), invocation: uuid() };
        let mut headers = address.headers.clone();
        let caller = MetadataValue::from_bytes(&caller.encode_to_vec());
        headers.insert_bin("build.bazel.remote.execution.v2.requestmetadata-bin", caller);
        let connection = Self {
            channel: endpoint.connect_lazy(),
            headers,
            instance: address.instance.clone(),
            platform: (!properties.is_empty()).then_some(Platform { properties }),
            timeout: settings.timeout,
            batch_size: LARGEST_BATCH,
            blob_size: i64::MAX,
            may_write: false,
            may_execute: false,
            is_old: false,
            last_end: Mutex::new(Instant::now()),
        };
        let Capabilities { cache, execution, deprecated_version, low_version, high_version } =
            connection.capabilities().await?;
        let (cache, execution) = (cache.unwrap_or_default(), execution.unwrap_or_default());
        if deprecated_version
            .filter(|version| version.major > 0)
            .or(low_version)
            .is_some_and(|version| version.major > 2)
        {
            return Err(Status::unimplemented("it no longer speaks version 2 of the API"));
        }
        if !cache.digest_functions.is_empty() && !cache.digest_functions.contains(&SHA_256) {
            return Err(Status::unimplemented("it does not name files by SHA-256"));
        }
        let limit = |size: i64| Some(size).filter(|&size| size > 0).unwrap_or(i64::MAX);
        let has_hash =
            [0, SHA_256].contains(&execution.digest_function) || execution.digest_functions.contains(&SHA_256);
        Ok(Self {
            batch_size: limit(cache.max_batch_size).min(LARGEST_BATCH as i64) as usize,
            blob_size: limit(cache.max_blob_size),
            may_write: cache.update.is_some_and(|update| update.is_on),
            may_execute: execution.is_enabled && has_hash,
            is_old: high_version.is_some_and(|version| (version.major, version.minor) < (2, 1)),
            ..connection
        })
    }

    pub(crate) async fn capabilities(&self) -> Result<Capabilities, Status> {
        self.ask("Capabilities/GetCapabilities", Instance { instance: self.instance.clone() }).await
    }

    /// A call with one answer.
    pub(crate) async fn ask<Q, A>(&self, method: &str, cache_key: Q) -> Result<A, Status>
    where
        Q: Message + Clone + 'static,
        A: Message + Default + 'static,
    {
        retried(async || self.ask_once(method, cache_key.clone()).await).await
    }

    pub(crate) async fn ask_once<Q, A>(&self, method: &str, cache_key: Q) -> Result<A, Status>
    where
        Q: Message + 'static,
        A: Message + Default + 'static,
    {
        let call =
            async { self.ready().await?.unary(self.request(cache_key), path(method)?, ProstCodec::default()).await };
        self.in_time(call).await.map(tonic::Response::into_inner)
    }

    /// Starts a call with many answers. It has no time limit, since a server may hold back all until the first.
    pub(crate) async fn listen<Q, A>(&self, method: &str, cache_key: Q) -> Result<Streaming<A>, Status>
    where
        Q: Message + 'static,
        A: Message + Default + 'static,
    {
        let answers =
            self.ready().await?.server_streaming(self.request(cache_key), path(method)?, ProstCodec::default()).await;
        answers.map(tonic::Response::into_inner)
    }

    /// A call with many parts and one answer, and no time limit.
    pub(crate) async fn pour<Q, A>(
        &self,
        method: &str,
        parts: impl Stream<Item = Q> + Send + 'static,
    ) -> Result<A, Status>
    where
        Q: Message + 'static,
        A: Message + Default + 'static,
    {
        let answer =
            self.ready().await?.client_streaming(self.request(parts), path(method)?, ProstCodec::default()).await;
        answer.map(tonic::Response::into_inner)
    }

    pub(crate) async fn in_time<T>(&self, work: impl Future<Output = Result<T, Status>>) -> Result<T, Status> {
        tokio::time::timeout(self.timeout, work).await.unwrap_or_else(|_| Err(self.silence()))
    }

    pub(crate) fn silence(&self) -> Status {
        Status::deadline_exceeded(format!("no answer in {} s", self.timeout.as_secs_f64()))
    }

    async fn ready(&self) -> Result<Grpc<Channel>, Status> {
        let mut grpc = Grpc::new(self.channel.clone()).max_decoding_message_size(LARGEST_ANSWER);
        grpc.ready().await.map_err(|error| Status::from_error(error.into()))?;
        Ok(grpc)
    }

    fn request<T>(&self, message: T) -> Request<T> {
        Request::from_parts(self.headers.clone(), tonic::Extensions::default(), message)
    }
}

fn path(method: &str) -> Result<PathAndQuery, Status> {
    let package =
        if method.starts_with("ByteStream") { "google.bytestream" } else { "build.bazel.remote.execution.v2" };
    format!("/{package}.{method}").parse().map_err(|_| Status::internal("a method has a bad name"))
}

/// Every call of the API may be repeated. A server that is silent is not waited for again.
pub(crate) async fn retried<T>(mut call: impl AsyncFnMut() -> Result<T, Status>) -> Result<T, Status> {
    use Code::*;
    for pause in PAUSES {
        match call().await {
            Err(status)
                if [Unavailable, Unknown, Internal, Aborted, ResourceExhausted, Cancelled].contains(&status.code()) =>
            {
                tokio::time::sleep(Duration::from_millis(fastrand::u64(pause / 2..pause * 3 / 2))).await;
            }
            result => return result,
        }
    }
    call().await
}

/// Of version 4.
pub(crate) fn uuid() -> String {
    let hex = format!("{:032x}", fastrand::u128(..));
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}
