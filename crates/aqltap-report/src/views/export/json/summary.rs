//! The list `summary`, which has the statistics of each group of records.

use serde_json::{Value, json};

use super::super::records::ExportTotals;
use crate::gather::durations::Durations;

pub fn summary(totals: &ExportTotals<'_>) -> Value {
    let groups = totals.stats.iter().map(|(group, (all, by_name))| {
        let mut stats = figures(all);
        stats["operations"] = (by_name.iter())
            .map(|row| json!({"key": row.name, "value": figures(row.durations)}))
            .collect();
        json!({"domain": group.title(), "stats": stats})
    });
    groups.collect()
}

fn figures(durations: &Durations) -> Value {
    let (squares, deviation) = (durations.squares(), durations.deviation());
    json!({
        "count": durations.calls(), "sum": durations.total(),
        "sqr": u64::try_from(squares).map_or(json!(squares as f64), Value::from),
        "min": durations.min(), "max": durations.max(), "mean": durations.mean(),
        "stddev": deviation, "variance": deviation * deviation,
    })
}
