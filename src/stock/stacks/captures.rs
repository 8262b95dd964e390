//! Follows how the program builds its graphs, to know which line put each node there.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use aqltap_apis::args;
use aqltap_trace::names;

use super::hip::{self, Handle, KernelHandle};
use crate::api::Call;
use crate::api::calls::streams::IN_CONFIGURATION;
use crate::os::PerProcess;
use crate::stacks::graphs::{Node, Plan, Site, Work};
use crate::trace::range_text;

/// The handles `hipStreamLegacy`, which cannot capture, and `hipStreamPerThread`.
const LEGACY: Handle = 1;
const PER_THREAD: Handle = 2;

/// How many captures have begun and not ended. Accesses are relaxed: whatever the program uses to
/// order a captured call after the capture's beginning also orders this count.
static OPEN: AtomicUsize = AtomicUsize::new(0);
static GRAPHS: PerProcess<Graphs> = PerProcess::new();

#[derive(Default)]
struct Graphs {
    being_built: BTreeMap<Handle, Graph>,
    /// The plan of each executable graph.
    plans: BTreeMap<Handle, Plan>,
}

#[derive(Clone, Default)]
struct Graph {
    /// The nodes that we saw being added, each with its turn.
    nodes: BTreeMap<Handle, (usize, Added)>,
    turns: usize,
}

#[derive(Clone)]
enum Added {
    Node(Work, Site),
    /// A whole graph, which HIP has copied into this one.
    Graph(Plan),
}

impl Graph {
    fn add(&mut self, node: Handle, added: Added) {
        self.turns += 1;
        self.nodes.insert(node, (self.turns, added));
    }
}

pub(super) fn is_any_open() -> bool {
    OPEN.load(Relaxed) > 0
}

/// Whether [`after_building`] needs the calls of the function with this name.
pub(super) fn follows(name: &str) -> bool {
    const STARTS: [&str; 8] = [
        "hipGraphClone",
        "hipGraphDestroy",
        "hipGraphExecDestroy",
        "hipGraphExecUpdate",
        "hipGraphInstantiate",
        "hipGraphNodeSetEnabled",
        "hipStreamBeginCapture",
        "hipStreamEndCapture",
    ];
    adds_node(name) || STARTS.iter().any(|start| name.starts_with(start))
}

fn adds_node(name: &str) -> bool {
    name.starts_with("hipGraphAdd") && name.contains("Node")
}

/// The argument of `call` with this index.
///
/// # Safety
/// It and all before it are handles or pointers.
unsafe fn argument(call: &Call, index: usize) -> Handle {
    // SAFETY: the arguments lie in a C structure, in their order.
    unsafe { call.arguments.cast::<Handle>().add(index).read() }
}

/// The handle that `call` has put where its first argument points.
///
/// # Safety
/// The call has succeeded, and does that.
unsafe fn made(call: &Call) -> Handle {
    // SAFETY: the caller promises that HIP has just written a handle there.
    unsafe { (argument(call, 0) as *const Handle).read() }
}

fn has_succeeded(call: &Call) -> bool {
    call.result_bits() == Some(0)
}

/// The plan of the graph that a call of `hipGraphLaunch` names.
pub(super) fn plan_of_launch(call: &Call) -> Option<Plan> {
    // SAFETY: the first argument is the executable graph.
    let executable = unsafe { argument(call, 0) };
    GRAPHS.lock().plans.get(&executable).cloned()
}

/// What the function with this name has just added to a graph as `node`, from `stack`.
///
/// # Safety
/// The node is alive.
unsafe fn added_by(name: &str, node: Handle, stack: u32) -> Added {
    let of_module = name.contains("Module") || name.starts_with("hipDrv");
    let work = match name {
        _ if name.contains("Memcpy") => Some(Work::Copy),
        _ if name.contains("Memset") => Some(Work::Fill),
        _ if !name.contains("Kernel") => None,
        // SAFETY: the node is a kernel's, and such a function names its kernel in that way.
        _ if of_module => unsafe { hip::kernel(node, KernelHandle::OfModule) },
        // SAFETY: the node is a kernel's.
        _ => unsafe { hip::kernel(node, KernelHandle::Registered) },
    };
    let range = names::decode(&range_text::innermost()).into();
    Added::Node(work.unwrap_or_default(), Site { stack, range })
}

/// The stream that a call which has succeeded has sent its work to, unless that cannot capture.
fn stream_of(call: &Call) -> Option<Handle> {
    let (function, name) = (call.function(), call.function().name());
    // SAFETY: these are the function's own arguments. The first of a launch with a configuration
    // points to that, and HIP has just read it.
    let stream = unsafe {
        match name {
            "hipLaunchKernelExC" | "hipDrvLaunchKernelEx" => {
                ((argument(call, 0) + IN_CONFIGURATION) as *const Handle).read()
            }
            _ => function.stream(call.arguments)? as Handle,
        }
    };
    match stream {
        0 if name.ends_with("_spt") => Some(PER_THREAD),
        0 | LEGACY => None,
        _ => Some(stream),
    }
}

/// What [`hip::capture`] says of the stream of a call that has succeeded.
fn capture_of(call: &Call) -> Option<(Handle, Option<Handle>)> {
    // SAFETY: the call has just used the stream, which is not the default one.
    unsafe { hip::capture(stream_of(call)?) }
}

/// Notes the node that `call` has made from `stack`, if its stream is capturing.
pub(super) fn after_work(call: &Call, stack: u32) {
    let Some((graph, Some(node))) = has_succeeded(call).then(|| capture_of(call)).flatten() else {
        return;
    };
    let added = match call.function().name() {
        name if name.starts_with("hipGraphLaunch") => plan_of_launch(call).map(Added::Graph),
        // SAFETY: the node belongs to a capture that is still going on.
        name => Some(unsafe { added_by(name, node, stack) }),
    };
    let mut graphs = GRAPHS.lock();
    let graph = graphs.being_built.entry(graph).or_default();
    // A call that has nothing to do makes no node, so the last one may be an earlier call's.
    if let Some(added) = added.filter(|_| !graph.nodes.contains_key(&node)) {
        graph.add(node, added);
    }
}

/// Notes what a call of a function that [`follows`] names has done.
pub(super) fn after_building(call: &Call) {
    let name = call.function().name();
    if name.starts_with("hipStreamEndCapture") {
        // A capture has also ended if it had been invalidated.
        const INVALIDATED: u64 = 901;
        if matches!(call.result_bits(), Some(0 | INVALIDATED)) {
            _ = OPEN.fetch_update(Relaxed, Relaxed, |open| open.checked_sub(1));
        }
        return;
    }
    if !has_succeeded(call) {
        return;
    }
    // SAFETY: each function has handles where these read them. It has succeeded, so the graphs and the
    // nodes that it did not destroy are alive.
    unsafe {
        let [first, second] = [0, 1].map(|index| move || argument(call, index));
        match name {
            "hipStreamBeginCaptureToGraph" => _ = OPEN.fetch_add(1, Relaxed),
            _ if name.starts_with("hipStreamBeginCapture") => {
                OPEN.fetch_add(1, Relaxed);
                // HIP itself destroys the graph of a capture that fails, and may reuse its handle.
                if let Some((graph, _)) = capture_of(call) {
                    GRAPHS.lock().being_built.remove(&graph);
                }
            }
            "hipGraphDestroy" => _ = GRAPHS.lock().being_built.remove(&first()),
            "hipGraphDestroyNode" => (GRAPHS.lock().being_built.values_mut())
                .for_each(|graph| _ = graph.nodes.remove(&first())),
            "hipGraphExecDestroy" => set_plan(first(), None),
            "hipGraphExecUpdate" => update(first(), plan(second())),
            "hipGraphNodeSetEnabled" => {
                let arguments = call.args::<args::hipGraphNodeSetEnabled>();
                let is_off = arguments.is_some_and(|it| it.isEnabled == 0);
                switch(first(), second(), is_off);
            }
            "hipGraphClone" => clone(second(), made(call)),
            _ if name.starts_with("hipGraphInstantiate") => set_plan(made(call), plan(second())),
            _ => {
                let added = added_by_hand(call);
                let mut graphs = GRAPHS.lock();
                (graphs.being_built.entry(second()).or_default()).add(made(call), added);
            }
        }
    }
}

/// What a call of a function that [`adds_node`] has added.
///
/// # Safety
/// The call has succeeded.
unsafe fn added_by_hand(call: &Call) -> Added {
    /// The kinds of node, by the number with which `hipGraphNodeParams` begins.
    const KINDS: [&str; 5] = ["Kernel", "Memcpy", "Memset", "Host", "ChildGraph"];
    /// Where that structure has the graph of a child.
    const CHILD: usize = 16;
    // SAFETY: the fifth argument of both functions is as they read it, and HIP has just read it too.
    unsafe {
        let fifth = || argument(call, 4);
        let inner = |graph| Added::Graph(plan(graph).unwrap_or_default());
        let kind = match call.function().name() {
            "hipGraphAddChildGraphNode" => return inner(fifth()),
            "hipGraphAddNode" => match KINDS.get((fifth() as *const u32).read() as usize) {
                Some(&"ChildGraph") => return inner(((fifth() + CHILD) as *const Handle).read()),
                kind => kind.copied().unwrap_or_default(),
            },
            name => name,
        };
        added_by(kind, made(call), crate::stacks::here())
    }
}

/// Gives an executable graph another graph's plan. Its nodes keep their handles, and stay on or off.
fn update(executable: Handle, plan: Option<Plan>) {
    let old = GRAPHS.lock().plans.get(&executable).cloned();
    let mut nodes = plan.map(|plan| plan.to_vec());
    for (new, old) in (nodes.iter_mut().flatten()).zip(old.iter().flat_map(|old| old.iter())) {
        (new.handle, new.is_off) = (old.handle, old.is_off);
    }
    set_plan(executable, nodes.map(Plan::from));
}

fn switch(executable: Handle, node: Handle, is_off: bool) {
    if let Some(plan) = GRAPHS.lock().plans.get_mut(&executable) {
        let nodes = Plan::make_mut(plan).iter_mut();
        (nodes.filter(|it| it.handle == node)).for_each(|it| it.is_off = is_off);
    }
}

fn set_plan(executable: Handle, plan: Option<Plan>) {
    let plans = &mut GRAPHS.lock().plans;
    plans.remove(&executable);
    plans.extend(plan.map(|plan| (executable, plan)));
}

/// # Safety
/// `clone` has just been made from `original`.
unsafe fn clone(original: Handle, clone: Handle) {
    let known = GRAPHS.lock().being_built.get(&original).cloned();
    let mut graph = known.unwrap_or_default();
    let mut known = std::mem::take(&mut graph.nodes);
    // SAFETY: both graphs are alive, and each node is one that the original has now.
    let copies = unsafe {
        let nodes = hip::nodes(original).unwrap_or_default().into_iter();
        nodes.filter_map(|node| Some((hip::node_in_clone(node, clone)?, known.remove(&node)?)))
    };
    graph.nodes = copies.collect();
    GRAPHS.lock().being_built.insert(clone, graph);
}

/// The nodes that a graph has now, with those of the graphs inside it.
///
/// # Safety
/// The graph is alive.
unsafe fn plan(graph: Handle) -> Option<Plan> {
    // SAFETY: the caller promises that the graph is alive.
    let (mut handles, edges) = unsafe { (hip::nodes(graph)?, hip::edges(graph)?) };
    let graphs = GRAPHS.lock();
    let known = &graphs.being_built.get(&graph)?.nodes;
    handles.sort_by_key(|handle| known.get(handle).map(|known| known.0));

    let mut nodes = Vec::<Node>::new();
    // For each handle, the indices of the node that it begins with and of the one that it ends with.
    let mut ends = HashMap::with_hasher(foldhash::fast::FixedState::default());
    for handle in handles {
        let first = nodes.len();
        match known.get(&handle).map(|known| known.1.clone()) {
            Some(Added::Graph(inner)) => add_inner_graph(&mut nodes, &inner),
            Some(Added::Node(work, site)) => nodes.push(Node {
                work,
                site,
                handle,
                ..Node::default()
            }),
            None => nodes.push(Node::default()),
        }
        ends.insert(handle, (first, nodes.len() - 1));
    }
    for (from, to) in edges {
        nodes[ends.get(&from)?.1].followers.push(ends.get(&to)?.0);
    }
    Some(nodes.into())
}

/// Adds the nodes of `inner` between a node that they all follow, and one that follows them all.
fn add_inner_graph(nodes: &mut Vec<Node>, inner: &[Node]) {
    let (start, end) = (nodes.len() + 1, nodes.len() + 1 + inner.len());
    nodes.push(Node {
        followers: (start..=end).collect(),
        ..Node::default()
    });
    nodes.extend(inner.iter().map(|node| Node {
        followers: (node.followers.iter().map(|next| start + next).chain([end])).collect(),
        ..node.clone()
    }));
    nodes.push(Node::default());
}
