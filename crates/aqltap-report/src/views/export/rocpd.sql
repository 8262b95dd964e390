-- The tables are aqltap's own. The views have the names and columns that rocpd documents.
-- The words in braces stand for the integer columns of a dispatch.
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
BEGIN;

CREATE TABLE process (
    id INTEGER PRIMARY KEY, pid INTEGER, ppid INTEGER, rank INTEGER, hostname TEXT, command TEXT,
    start INTEGER, start_unix_ns INTEGER
);
CREATE TABLE agent (
    id INTEGER PRIMARY KEY, hostname TEXT, type TEXT, absolute_index INTEGER, name TEXT,
    product_name TEXT, uuid TEXT, pci TEXT
);
CREATE TABLE kernel_name (id INTEGER PRIMARY KEY, name TEXT, mangled_name TEXT);
CREATE TABLE range_name (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE call_stacks (id INTEGER PRIMARY KEY, caller TEXT, call_stack TEXT, replay_stack TEXT);
CREATE TABLE dispatch (
    id INTEGER PRIMARY KEY, process_id INTEGER, name_id INTEGER, range_id INTEGER, {typed numbers},
    call_stack_id INTEGER
);
CREATE TABLE region (
    id INTEGER PRIMARY KEY, process_id INTEGER, category TEXT, name TEXT, tid INTEGER,
    start INTEGER, "end" INTEGER, stack_id INTEGER
);
CREATE TABLE memory_copy (
    id INTEGER PRIMARY KEY, process_id INTEGER, name TEXT, tid INTEGER, start INTEGER,
    "end" INTEGER, size INTEGER, stream_id INTEGER, src_agent_abs_index INTEGER,
    dst_agent_abs_index INTEGER, stack_id INTEGER, suspect INTEGER, call_stack_id INTEGER
);
CREATE TABLE memory_allocation (
    id INTEGER PRIMARY KEY, process_id INTEGER, type TEXT, level TEXT, tid INTEGER, start INTEGER,
    "end" INTEGER, address INTEGER, size INTEGER, agent_abs_index INTEGER, agent_type TEXT,
    stack_id INTEGER
);
CREATE TABLE tool_actions (
    process_id INTEGER, action TEXT, name TEXT, detail TEXT, value INTEGER, queue_id INTEGER,
    sequence INTEGER, dispatch_id INTEGER, start INTEGER, "end" INTEGER
);

CREATE VIEW kernels AS
SELECT n.name, n.mangled_name, coalesce(r.name, '') AS region, p.hostname, {numbers}, p.rank,
    coalesce(s.caller, '') AS caller, d.call_stack_id
FROM dispatch d
JOIN kernel_name n ON n.id = d.name_id
JOIN process p ON p.id = d.process_id
LEFT JOIN range_name r ON r.id = d.range_id
LEFT JOIN call_stacks s ON s.id = d.call_stack_id;

CREATE VIEW regions AS
SELECT r.id, category, name, pid, tid, r.start, r."end", r."end" - r.start AS duration, stack_id,
    rank, hostname
FROM region r JOIN process p ON p.id = r.process_id;

CREATE VIEW memory_copies AS
SELECT c.id, name, pid, tid, c.start, c."end", c."end" - c.start AS duration, size, stream_id,
    src_agent_abs_index, dst_agent_abs_index, stack_id, suspect, rank, hostname,
    coalesce(s.caller, '') AS caller, call_stack_id
FROM memory_copy c JOIN process p ON p.id = c.process_id
LEFT JOIN call_stacks s ON s.id = c.call_stack_id;

CREATE VIEW memory_allocations AS
SELECT a.id, type, level, pid, tid, a.start, a."end", a."end" - a.start AS duration, address, size,
    agent_abs_index, agent_type, stack_id, rank, hostname
FROM memory_allocation a JOIN process p ON p.id = a.process_id;

-- The durations in this view are in microseconds.
CREATE VIEW top_kernels AS
SELECT name, calls AS total_calls, ns / 1e3 AS total_duration, ns / 1e3 / timed AS average,
    100 * ns / sum(ns) OVER () AS percentage
FROM (
    SELECT name_id, count(*) AS calls, count(duration) AS timed, total(duration) AS ns
    FROM dispatch WHERE NOT suspect GROUP BY name_id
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
