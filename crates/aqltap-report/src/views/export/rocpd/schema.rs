//! Creates the tables and the views of an empty database.

use rusqlite::{Connection, Result};

/// The version of rocpd's schema, as ROCm 7.0 writes it.
const VERSION: &str = "3";

/// rocpd's views of what aqltap does not export, with their columns. They have no rows, and are
/// there so that a query for any rocpd file runs.
const EMPTY_VIEWS: [(&str, &str); 7] = [
    ("region_args", "id,guid,nid,pid,type,name,value"),
    (
        "events_args",
        "event_id,category,stack_id,parent_stack_id,correlation_id,arg_position,arg_type,arg_name,\
         arg_value,call_stack,line_info,extdata",
    ),
    (
        "stream_args",
        "argument_id,event_id,arg_position,arg_type,arg_value,stream_id,nid,pid,stream_name,extdata",
    ),
    (
        "scratch_memory",
        "id,guid,nid,pid,operation,agent_name,agent_abs_index,agent_log_index,agent_type_index,\
         agent_type,queue_id,tid,alloc_flags,start,end,duration,size,address,correlation_id,\
         stack_id,parent_stack_id,corr_id,category,event_extdata",
    ),
    (
        "pmc_info",
        "id,guid,nid,pid,agent_abs_index,is_constant,is_derived,name,description,block,expression",
    ),
    (
        "pmc_events",
        "id,guid,pmc_id,event_id,category,name,nid,pid,dispatch_id,start,end,duration,\
         counter_name,counter_value",
    ),
    (
        "counters_collection",
        "id,guid,dispatch_id,kernel_id,event_id,correlation_id,stack_id,parent_stack_id,pid,tid,\
         agent_id,agent_abs_index,agent_log_index,agent_type_index,agent_type,queue_id,\
         grid_size_x,grid_size_y,grid_size_z,grid_size,kernel_name,kernel_region,\
         workgroup_size_x,workgroup_size_y,workgroup_size_z,workgroup_size,lds_block_size,\
         scratch_size,vgpr_count,accum_vgpr_count,sgpr_count,counter_name,counter_symbol,\
         component,description,block,expression,value_type,counter_id,value,start,end,\
         is_constant,is_derived,duration,category,nid,extdata,code_object_id",
    ),
];

/// Creates the schema for the file that `guid` identifies. Returns the suffix of its rocpd tables.
pub fn create(database: &Connection, guid: &str) -> Result<String> {
    let run = format!("_{}", guid.replace('-', "_"));
    let key = format!("id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}'");
    let tables = include_str!("tables.sql")
        .replace("{run}", &run)
        .replace("{key}", &key)
        .replace("{extdata}", "extdata TEXT DEFAULT '{}'");
    database.execute_batch(&tables)?;

    // Queries reach each table through a view that has its name without the suffix.
    let mut list = database.prepare("SELECT name FROM sqlite_master WHERE type = 'table'")?;
    let names: Vec<String> = list
        .query_map([], |row| row.get(0))?
        .collect::<Result<_>>()?;
    for name in names.iter().filter_map(|name| name.strip_suffix(&run)) {
        database.execute_batch(&format!("CREATE VIEW {name} AS SELECT * FROM {name}{run}"))?;
    }
    database.execute_batch(include_str!("views.sql"))?;
    for (name, columns) in EMPTY_VIEWS {
        let nulls = Vec::from_iter(columns.split(',').map(|name| format!("NULL AS \"{name}\"")));
        let nulls = nulls.join(", ");
        database.execute_batch(&format!("CREATE VIEW {name} AS SELECT {nulls} WHERE 0"))?;
    }
    let insert = format!("INSERT INTO rocpd_metadata{run} (tag, value) VALUES (?,?)");
    for pair in [("schema_version", VERSION), ("uuid", &run), ("guid", guid)] {
        database.execute(&insert, pair)?;
    }
    Ok(run)
}
