//! The HTTP server of `aqltap metrics --listen`. It has one thread, which waits for no client.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;
use std::{future, io, net};

use aqltap_report::metrics::Metrics;
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{ALLOW, CONTENT_TYPE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, http};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{self, JoinHandle, LocalSet};
use tokio::time::{sleep, timeout};

/// One more connection closes the oldest. Making it wait would let silent clients keep others out.
const MOST_CONNECTIONS: usize = 64;
/// The time that a client has to send its request and take the answer.
const PATIENCE: Duration = Duration::from_secs(30);
const MOST_REQUEST_BYTES: usize = 16 << 10;
/// The pause after a connection could not be accepted, as for want of a descriptor.
const PAUSE: Duration = Duration::from_millis(50);

type Scrape = Rc<RefCell<dyn FnMut() -> String>>;

/// Answers each request for `/metrics` with the text that `scrape` then returns.
pub fn for_ever(
    listener: net::TcpListener,
    scrape: impl FnMut() -> String + 'static,
) -> io::Result<Infallible> {
    listener.set_nonblocking(true)?;
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build()?;
    LocalSet::new().block_on(&runtime, accept(listener, Rc::new(RefCell::new(scrape))))
}

async fn accept(listener: net::TcpListener, scrape: Scrape) -> io::Result<Infallible> {
    let listener = TcpListener::from_std(listener)?;
    let mut clients = VecDeque::<JoinHandle<()>>::new();
    loop {
        let accepted = listener.accept().await;
        clients.retain(|client| !client.is_finished());
        if (accepted.is_err() || clients.len() >= MOST_CONNECTIONS)
            && let Some(oldest) = clients.pop_front()
        {
            oldest.abort();
        }
        match accepted {
            Ok((stream, _)) => clients.push_back(task::spawn_local(serve(stream, scrape.clone()))),
            Err(_) => sleep(PAUSE).await,
        }
        // A request that has arrived is answered before further connections can push it out.
        task::yield_now().await;
    }
}

async fn serve(stream: TcpStream, scrape: Scrape) {
    let service = service_fn(|request| future::ready(answer(&request, &scrape)));
    let connection = http1::Builder::new()
        .keep_alive(false)
        .half_close(true)
        .max_buf_size(MOST_REQUEST_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    // A connection that fails concerns only its client.
    _ = timeout(PATIENCE, connection).await;
}

fn answer(request: &Request<Incoming>, scrape: &Scrape) -> http::Result<Response<Full<Bytes>>> {
    let response = Response::builder();
    if request.uri().path() != "/metrics" {
        let response = response.status(StatusCode::NOT_FOUND);
        return response.body("The metrics are at /metrics.\n".into());
    }
    if ![Method::GET, Method::HEAD].contains(request.method()) {
        let response = response.status(StatusCode::METHOD_NOT_ALLOWED);
        return response.header(ALLOW, "GET, HEAD").body(Full::default());
    }
    let text = scrape.borrow_mut()();
    (response.header(CONTENT_TYPE, Metrics::CONTENT_TYPE)).body(text.into())
}
