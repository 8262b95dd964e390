-- The views of rocpd. Each has rocpd's columns first, in rocpd's order, and then aqltap's own.
-- The joins are outer ones on primary keys, which SQLite skips if a query uses none of their columns.

CREATE VIEW processes AS
SELECT p.nid, machine_id, system_name, hostname, release AS system_release,
    version AS system_version, p.guid, ppid, pid, init, start, "end", fini, command
FROM rocpd_info_process p LEFT JOIN rocpd_info_node n ON n.id = p.nid;

CREATE VIEW threads AS
SELECT t.nid, machine_id, system_name, n.hostname, release AS system_release,
    version AS system_version, t.guid, p.ppid, p.pid, tid, t.start, t."end", name
FROM rocpd_info_thread t
LEFT JOIN rocpd_info_node n ON n.id = t.nid
LEFT JOIN process p ON p.id = t.pid;

CREATE VIEW code_objects AS
SELECT c.id, c.guid, c.nid, p.pid, a.absolute_index AS agent_abs_index, uri, load_base, load_size,
    load_delta, c.storage_type AS storage_type_str,
    json_extract(c.extdata, '$.size') AS code_object_size,
    json_extract(c.extdata, '$.storage_type') AS storage_type, NULL AS memory_base,
    NULL AS memory_size
FROM rocpd_info_code_object c
LEFT JOIN process p ON p.id = c.pid
LEFT JOIN rocpd_info_agent a ON a.id = c.agent_id;

CREATE VIEW kernel_symbols AS
SELECT s.id, guid, nid, p.pid, code_object_id, kernel_name, display_name, kernel_object,
    kernarg_segment_size, kernarg_segment_alignment, group_segment_size, private_segment_size,
    sgpr_count, arch_vgpr_count, accum_vgpr_count,
    json_extract(extdata, '$.size') AS kernel_symbol_size, s.id AS kernel_id,
    0 AS kernel_code_entry_byte_offset, display_name AS formatted_kernel_name,
    json_extract(extdata, '$.demangled_kernel_name') AS demangled_kernel_name,
    json_extract(extdata, '$.truncated_kernel_name') AS truncated_kernel_name, 0 AS kernel_address
FROM rocpd_info_kernel_symbol s LEFT JOIN process p ON p.id = s.pid;

CREATE VIEW kernels AS
SELECT d.id, d.guid, t.tid, 'KERNEL_DISPATCH' AS category, r.string AS region, n.name, d.nid, p.pid,
    a.absolute_index AS agent_abs_index, a.logical_index AS agent_log_index,
    a.type_index AS agent_type_index, a.type AS agent_type, s.code_object_id, d.kernel_id,
    d.dispatch_id, d.stream_id, d.queue_id, q.name AS queue, st.name AS stream, d.start, d."end",
    d."end" - d.start AS duration, grid_size_x AS grid_x, grid_size_y AS grid_y,
    grid_size_z AS grid_z, workgroup_size_x AS workgroup_x, workgroup_size_y AS workgroup_y,
    workgroup_size_z AS workgroup_z, d.group_segment_size AS lds_size,
    d.private_segment_size AS scratch_size, s.arch_vgpr_count AS vgpr_count, s.accum_vgpr_count,
    s.sgpr_count, s.group_segment_size AS static_lds_size,
    s.private_segment_size AS static_scratch_size, e.stack_id, e.parent_stack_id,
    e.correlation_id AS corr_id,
    n.mangled_name, p.hostname, pa.agent_id, x.submit, x.suspect, p.rank,
    coalesce(c.caller, '') AS caller, x.call_stack_id
FROM rocpd_kernel_dispatch d
LEFT JOIN dispatch_detail x ON x.id = d.id
LEFT JOIN kernel_name n ON n.id = x.name_id
LEFT JOIN call_stacks c ON c.id = x.call_stack_id
LEFT JOIN process p ON p.id = d.pid
LEFT JOIN process_agent pa ON pa.id = d.agent_id
LEFT JOIN rocpd_event e ON e.id = d.event_id
LEFT JOIN rocpd_string r ON r.id = d.region_name_id
LEFT JOIN rocpd_info_thread t ON t.id = d.tid
LEFT JOIN rocpd_info_agent a ON a.id = d.agent_id
LEFT JOIN rocpd_info_kernel_symbol s ON s.id = d.kernel_id
LEFT JOIN rocpd_info_queue q ON q.id = d.queue_id
LEFT JOIN rocpd_info_stream st ON st.id = d.stream_id;

CREATE VIEW sample_regions AS
SELECT s.id, s.guid, c.string AS category, json_extract(e.extdata, '$.message') AS name, k.nid,
    p.pid, t.tid, timestamp AS start, timestamp AS "end", 0 AS duration, event_id, stack_id,
    parent_stack_id, correlation_id AS corr_id, e.extdata, call_stack, line_info, p.rank, p.hostname
FROM rocpd_sample s
LEFT JOIN rocpd_track k ON k.id = s.track_id
LEFT JOIN process p ON p.id = k.pid
LEFT JOIN rocpd_info_thread t ON t.id = k.tid
LEFT JOIN rocpd_event e ON e.id = s.event_id
LEFT JOIN rocpd_string c ON c.id = e.category_id;

CREATE VIEW samples AS
SELECT id, guid, category, name, nid, pid, tid, start AS timestamp, event_id, stack_id,
    parent_stack_id, corr_id, extdata, call_stack, line_info, rank, hostname
FROM sample_regions;

-- Marks are regions too, with no length.
CREATE VIEW regions AS
SELECT r.id, r.guid, c.string AS category, n.string AS name, r.nid, p.pid, t.tid, r.start, r."end",
    r."end" - r.start AS duration, event_id, stack_id, parent_stack_id, correlation_id AS corr_id,
    e.extdata, call_stack, line_info, p.rank, p.hostname
FROM rocpd_region r
LEFT JOIN process p ON p.id = r.pid
LEFT JOIN rocpd_info_thread t ON t.id = r.tid
LEFT JOIN rocpd_string n ON n.id = r.name_id
LEFT JOIN rocpd_event e ON e.id = r.event_id
LEFT JOIN rocpd_string c ON c.id = e.category_id
UNION ALL
SELECT * FROM sample_regions;

CREATE VIEW regions_and_samples AS SELECT * FROM regions;

CREATE VIEW memory_copies AS
SELECT m.id, m.guid, 'MEMORY_COPY' AS category, m.nid, p.pid, t.tid, m.start, m."end",
    m."end" - m.start AS duration, n.string AS name, NULL AS region_name, m.stream_id, m.queue_id,
    st.name AS stream_name, NULL AS queue_name, m.size,
    dst.name AS dst_device, dst.absolute_index AS dst_agent_abs_index,
    dst.logical_index AS dst_agent_log_index, dst.type_index AS dst_agent_type_index,
    dst.type AS dst_agent_type, m.dst_address,
    src.name AS src_device, src.absolute_index AS src_agent_abs_index,
    src.logical_index AS src_agent_log_index, src.type_index AS src_agent_type_index,
    src.type AS src_agent_type, m.src_address,
    e.stack_id, e.parent_stack_id, e.correlation_id AS corr_id,
    x.suspect, p.rank, p.hostname, coalesce(c.caller, '') AS caller, x.call_stack_id
FROM rocpd_memory_copy m
LEFT JOIN copy_detail x ON x.id = m.id
LEFT JOIN call_stacks c ON c.id = x.call_stack_id
LEFT JOIN process p ON p.id = m.pid
LEFT JOIN rocpd_event e ON e.id = m.event_id
LEFT JOIN rocpd_string n ON n.id = m.name_id
LEFT JOIN rocpd_info_thread t ON t.id = m.tid
LEFT JOIN rocpd_info_agent src ON src.id = m.src_agent_id
LEFT JOIN rocpd_info_agent dst ON dst.id = m.dst_agent_id
LEFT JOIN rocpd_info_stream st ON st.id = m.stream_id;

CREATE VIEW memory_allocations AS
SELECT m.id, m.guid, 'MEMORY_ALLOCATION' AS category, m.nid, p.pid, t.tid, m.start, m."end",
    m."end" - m.start AS duration, m.type, m.level, a.name AS agent_name,
    a.absolute_index AS agent_abs_index, a.logical_index AS agent_log_index,
    a.type_index AS agent_type_index, a.type AS agent_type, m.address, m.size, m.queue_id,
    NULL AS queue_name, m.stream_id, NULL AS stream_name, e.stack_id, e.parent_stack_id,
    e.correlation_id AS corr_id, p.rank, p.hostname
FROM rocpd_memory_allocate m
LEFT JOIN process p ON p.id = m.pid
LEFT JOIN rocpd_event e ON e.id = m.event_id
LEFT JOIN rocpd_info_thread t ON t.id = m.tid
LEFT JOIN rocpd_info_agent a ON a.id = m.agent_id;

-- The durations in this view and the next are in microseconds.
CREATE VIEW top_kernels AS
SELECT name, calls AS total_calls, ns / 1e3 AS total_duration, ns / 1e3 / timed AS average,
    100 * ns / sum(ns) OVER () AS percentage
FROM (
    SELECT name_id, count(*) AS calls, count(start) AS timed, total("end" - start) AS ns
    FROM rocpd_kernel_dispatch JOIN dispatch_detail USING (id) WHERE NOT suspect GROUP BY name_id
) JOIN kernel_name ON id = name_id
ORDER BY total_duration DESC;

CREATE VIEW top AS
SELECT name, total_calls, total_duration, average,
    100 * total_duration / sum(total_duration) OVER () AS percentage
FROM (
    SELECT name, total_calls, total_duration, average FROM top_kernels
    UNION ALL
    SELECT name, count(*), total(duration) / 1e3, avg(duration) / 1e3
    FROM memory_copies WHERE NOT suspect GROUP BY name
    UNION ALL
    SELECT name, count(*), total(duration) / 1e3, avg(duration) / 1e3 FROM regions GROUP BY name
)
ORDER BY total_duration DESC;

-- A copy counts for the agent that it writes to. Work that overlaps is counted twice.
CREATE VIEW busy AS
WITH work AS (
    SELECT agent_id, start, "end"
    FROM rocpd_kernel_dispatch JOIN dispatch_detail USING (id) WHERE NOT suspect
    UNION ALL
    SELECT dst_agent_id, start, "end"
    FROM rocpd_memory_copy JOIN copy_detail USING (id) WHERE NOT suspect
), by_agent AS (
    SELECT agent_id, sum("end" - start) AS ns,
        max(max("end")) OVER () - min(min(start)) OVER () AS span
    FROM work GROUP BY agent_id
)
SELECT agent_id, type, ns AS GpuTime, span AS WallTime, 1.0 * ns / span AS Busy
FROM by_agent JOIN rocpd_info_agent ON id = agent_id;
