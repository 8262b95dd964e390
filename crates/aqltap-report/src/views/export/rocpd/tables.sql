-- The tables of rocpd, in version 3 of its schema. AMD's importer joins the tables of several files
-- by the places of their columns, so the order matters.
--
-- In braces, `run` is the suffix of this file's tables, `key` the two columns that every table
-- starts with, and `extdata` the column of JSON that most end with.

CREATE TABLE rocpd_metadata{run} (id INTEGER PRIMARY KEY, tag TEXT, value TEXT);
CREATE TABLE rocpd_string{run} ({key}, string TEXT UNIQUE);

-- What records refer to. `nid`, `pid` and `tid` are ids of rows in the tables of nodes, processes
-- and threads, except where a process or a thread gives its own number.
CREATE TABLE rocpd_info_node{run} (
    {key}, hash INTEGER, machine_id TEXT, system_name TEXT, hostname TEXT, release TEXT,
    version TEXT, hardware_name TEXT, domain_name TEXT
);
CREATE TABLE rocpd_info_process{run} (
    {key}, nid INTEGER, ppid INTEGER, pid INTEGER, init INTEGER, fini INTEGER, start INTEGER,
    "end" INTEGER, command TEXT, environment TEXT DEFAULT '{}', {extdata}
);
CREATE TABLE rocpd_info_thread{run} (
    {key}, nid INTEGER, ppid INTEGER, pid INTEGER, tid INTEGER, name TEXT, start INTEGER,
    "end" INTEGER, {extdata}
);
CREATE TABLE rocpd_info_agent{run} (
    {key}, nid INTEGER, pid INTEGER, type TEXT, absolute_index INTEGER, logical_index INTEGER,
    type_index INTEGER, uuid INTEGER, name TEXT, model_name TEXT, vendor_name TEXT,
    product_name TEXT, user_name TEXT, {extdata}
);
CREATE TABLE rocpd_info_queue{run} ({key}, nid INTEGER, pid INTEGER, name TEXT, {extdata});
CREATE TABLE rocpd_info_stream{run} ({key}, nid INTEGER, pid INTEGER, name TEXT, {extdata});
CREATE TABLE rocpd_info_code_object{run} (
    {key}, nid INTEGER, pid INTEGER, agent_id INTEGER, uri TEXT, load_base INTEGER,
    load_size INTEGER, load_delta INTEGER, storage_type TEXT, {extdata}
);
CREATE TABLE rocpd_info_kernel_symbol{run} (
    {key}, nid INTEGER, pid INTEGER, code_object_id INTEGER, kernel_name TEXT, display_name TEXT,
    kernel_object INTEGER, kernarg_segment_size INTEGER, kernarg_segment_alignment INTEGER,
    group_segment_size INTEGER, private_segment_size INTEGER, sgpr_count INTEGER,
    arch_vgpr_count INTEGER, accum_vgpr_count INTEGER, {extdata}
);
CREATE TABLE rocpd_track{run} (
    {key}, nid INTEGER, pid INTEGER, tid INTEGER, name_id INTEGER, {extdata}
);

-- The records. Each has a row in the table of events, with the same id as its own.
CREATE TABLE rocpd_event{run} (
    {key}, category_id INTEGER, stack_id INTEGER, parent_stack_id INTEGER DEFAULT 0,
    correlation_id INTEGER DEFAULT 0, call_stack TEXT DEFAULT '{}', line_info TEXT DEFAULT '{}',
    {extdata}
);
CREATE TABLE rocpd_region{run} (
    {key}, nid INTEGER, pid INTEGER, tid INTEGER, start INTEGER, "end" INTEGER, name_id INTEGER,
    event_id INTEGER, {extdata}
);
CREATE TABLE rocpd_sample{run} (
    {key}, track_id INTEGER, timestamp INTEGER, event_id INTEGER, {extdata}
);
CREATE TABLE rocpd_kernel_dispatch{run} (
    {key}, nid INTEGER, pid INTEGER, tid INTEGER, agent_id INTEGER, kernel_id INTEGER,
    dispatch_id INTEGER, queue_id INTEGER, stream_id INTEGER, start INTEGER, "end" INTEGER,
    private_segment_size INTEGER, group_segment_size INTEGER, workgroup_size_x INTEGER,
    workgroup_size_y INTEGER, workgroup_size_z INTEGER, grid_size_x INTEGER, grid_size_y INTEGER,
    grid_size_z INTEGER, region_name_id INTEGER, event_id INTEGER, {extdata}
);
CREATE TABLE rocpd_memory_copy{run} (
    {key}, nid INTEGER, pid INTEGER, tid INTEGER, start INTEGER, "end" INTEGER, name_id INTEGER,
    dst_agent_id INTEGER, dst_address INTEGER, src_agent_id INTEGER, src_address INTEGER,
    size INTEGER, queue_id INTEGER, stream_id INTEGER, region_name_id INTEGER, event_id INTEGER,
    {extdata}
);
CREATE TABLE rocpd_memory_allocate{run} (
    {key}, nid INTEGER, pid INTEGER, tid INTEGER, agent_id INTEGER, type TEXT, level TEXT,
    start INTEGER, "end" INTEGER, address INTEGER, size INTEGER, queue_id INTEGER,
    stream_id INTEGER, event_id INTEGER, {extdata}
);

-- Counters and the arguments of calls are not exported, but AMD's importer needs their tables.
CREATE TABLE rocpd_info_pmc{run} (
    {key}, nid INTEGER, pid INTEGER, agent_id INTEGER, target_arch TEXT, event_code INTEGER,
    instance_id INTEGER, name TEXT, symbol TEXT, description TEXT, long_description TEXT,
    component TEXT, units TEXT, value_type TEXT, block TEXT, expression TEXT, is_constant INTEGER,
    is_derived INTEGER, {extdata}
);
CREATE TABLE rocpd_pmc_event{run} ({key}, event_id INTEGER, pmc_id INTEGER, value REAL, {extdata});
CREATE TABLE rocpd_arg{run} (
    {key}, event_id INTEGER, position INTEGER, type TEXT, name TEXT, value TEXT, {extdata}
);

-- aqltap's own tables. A row of `process`, `process_agent`, `dispatch_detail` or `copy_detail` adds
-- to the row of rocpd's table that has the same id.
CREATE TABLE process (
    id INTEGER PRIMARY KEY, pid INTEGER, ppid INTEGER, rank INTEGER, hostname TEXT, command TEXT,
    start INTEGER, start_unix_ns INTEGER
);
CREATE TABLE agent (
    id INTEGER PRIMARY KEY, hostname TEXT, type TEXT, absolute_index INTEGER, name TEXT,
    product_name TEXT, uuid TEXT, pci TEXT
);
CREATE TABLE process_agent (id INTEGER PRIMARY KEY, agent_id INTEGER);
CREATE TABLE kernel_name (id INTEGER PRIMARY KEY, name TEXT, mangled_name TEXT);
CREATE TABLE call_stacks (id INTEGER PRIMARY KEY, caller TEXT, call_stack TEXT, replay_stack TEXT);
CREATE TABLE dispatch_detail (
    id INTEGER PRIMARY KEY, name_id INTEGER, submit INTEGER, suspect INTEGER, call_stack_id INTEGER
);
CREATE TABLE copy_detail (id INTEGER PRIMARY KEY, suspect INTEGER, call_stack_id INTEGER);
CREATE TABLE tool_actions (
    process_id INTEGER, action TEXT, name TEXT, detail TEXT, value INTEGER, queue_id INTEGER,
    sequence INTEGER, dispatch_id INTEGER, start INTEGER, "end" INTEGER
);
