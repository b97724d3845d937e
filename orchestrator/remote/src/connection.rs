//! Calls to one server, each with the credentials, a time limit and retries.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use prost::Message;
use tonic::metadata::{MetadataMap, MetadataValue};
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Request, Response, Status};

use crate::abandoned::Abandoned;
use crate::protocol::SHA_256;
use crate::protocol::api::capabilities_client::CapabilitiesClient;
use crate::protocol::api::platform::Property;
use crate::protocol::api::{GetCapabilitiesRequest, Platform, RequestMetadata, ServerCapabilities, ToolDetails};
use crate::settings::{Address, Settings};
use crate::throttle::Throttle;
use crate::window::Window;

/// The pauses between the tries of one call, in milliseconds before jitter. For a busy server the last is repeated.
const PAUSES: [u64; 3] = [50, 200, 600];
/// gRPC's usual limit on a message is 4 MiB, whatever a server says of its batches. Less keeps a slow link in time.
const LARGEST_BATCH: usize = 1 << 20;
pub(crate) const LARGEST_ANSWER: usize = 64 << 20;

pub(crate) struct Connection {
    channel: Channel,
    headers: MetadataMap,
    pub throttle: Throttle,
    pub window: Window,
    pub abandoned: Abandoned,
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
        let property = |(name, value): (&String, &String)| Property { name: name.clone(), value: value.clone() };
        let properties: Vec<Property> = settings.platform.iter().map(property).collect();
        let tool = ToolDetails { tool_name: "opforge".to_owned(), tool_version: env!("CARGO_PKG_VERSION").to_owned() };
        let caller = RequestMetadata { tool_details: Some(tool), tool_invocation_id: uuid(), ..Default::default() };
        let mut headers = address.headers.clone();
        let caller = MetadataValue::from_bytes(&caller.encode_to_vec());
        headers.insert_bin("build.bazel.remote.execution.v2.requestmetadata-bin", caller);
        let connection = Self {
            channel: endpoint.connect_lazy(),
            headers,
            throttle: Throttle::default(),
            window: Window::default(),
            abandoned: Abandoned::default(),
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
        let server = connection.call(async || connection.capabilities().await).await?;
        let oldest = server.deprecated_api_version.filter(|version| version.major > 0).or(server.low_api_version);
        if oldest.is_some_and(|version| version.major > 2) {
            return Err(Status::unimplemented("it no longer speaks version 2 of the API"));
        }
        let cache = server.cache_capabilities.unwrap_or_default();
        if !cache.digest_functions.is_empty() && !cache.digest_functions.contains(&SHA_256) {
            return Err(Status::unimplemented("it does not name files by SHA-256"));
        }
        let limit = |size: i64| if size > 0 { size } else { i64::MAX };
        let execution = server.execution_capabilities.unwrap_or_default();
        let has_hash =
            [0, SHA_256].contains(&execution.digest_function) || execution.digest_functions.contains(&SHA_256);
        Ok(Self {
            batch_size: limit(cache.max_batch_total_size_bytes).min(LARGEST_BATCH as i64) as usize,
            blob_size: limit(cache.max_cas_blob_size_bytes),
            may_write: cache.action_cache_update_capabilities.is_some_and(|update| update.update_enabled),
            may_execute: execution.exec_enabled && has_hash,
            is_old: server.high_api_version.is_some_and(|version| (version.major, version.minor) < (2, 1)),
            ..connection
        })
    }

    pub(crate) async fn capabilities(&self) -> Result<ServerCapabilities, Status> {
        let request = self.request(GetCapabilitiesRequest { instance_name: self.instance.clone() });
        self.answer(CapabilitiesClient::new(self.channel()).get_capabilities(request)).await
    }

    pub(crate) fn channel(&self) -> Channel {
        self.channel.clone()
    }

    pub(crate) fn request<T>(&self, message: T) -> Request<T> {
        Request::from_parts(self.headers.clone(), tonic::Extensions::default(), message)
    }

    /// Makes a call when the throttle allows, with retries.
    pub(crate) async fn call<T>(&self, mut call: impl AsyncFnMut() -> Result<T, Status>) -> Result<T, Status> {
        self.retried(async || {
            let _permit = self.throttle.acquire().await;
            call().await
        })
        .await
    }

    /// Every call of the API may be repeated. A busy server is given the time limit to make room, and one that is silent
    /// is not waited for again.
    pub(crate) async fn retried<T>(&self, mut call: impl AsyncFnMut() -> Result<T, Status>) -> Result<T, Status> {
        let mut pauses = PAUSES.into_iter();
        let mut pauses_while_busy = PAUSES.into_iter();
        let mut waited = Duration::ZERO;
        loop {
            let status = match call().await {
                Err(status) => status,
                success => return success,
            };
            let pause = match status.code() {
                Code::ResourceExhausted if waited < self.timeout => {
                    self.throttle.back_off(Instant::now());
                    pauses_while_busy.next().or(PAUSES.last().copied())
                }
                Code::Unavailable | Code::Unknown | Code::Internal | Code::Aborted | Code::Cancelled => pauses.next(),
                _ => None,
            };
            let Some(pause) = pause else { return Err(status) };
            let pause = Duration::from_millis(fastrand::u64(pause / 2..pause * 3 / 2));
            tracing::debug!(code = ?status.code(), ?pause, "trying a call to the server again");
            waited += pause;
            tokio::time::sleep(pause).await;
        }
    }

    /// The answer to a call, or the start of a stream, within the time limit.
    pub(crate) async fn answer<T>(&self, call: impl Future<Output = Result<Response<T>, Status>>) -> Result<T, Status> {
        self.in_time(call).await.map(Response::into_inner)
    }

    pub(crate) async fn in_time<T>(&self, work: impl Future<Output = Result<T, Status>>) -> Result<T, Status> {
        tokio::time::timeout(self.timeout, work).await.unwrap_or_else(|_| Err(self.silence()))
    }

    pub(crate) fn silence(&self) -> Status {
        Status::deadline_exceeded(format!("no answer in {} s", self.timeout.as_secs_f64()))
    }
}

/// Of version 4.
pub(crate) fn uuid() -> String {
    let hex = format!("{:032x}", fastrand::u128(..));
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}
