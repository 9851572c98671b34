//! The histogram, the top values and SQL.

use super::*;
use crate::workflows::filter::FieldName;

/// Each bucket's start in seconds, its count and its errors.
fn rows(histogram: &Histogram) -> Vec<(i64, u64, u64)> {
    let to_row = |bucket: &Bucket| {
        let start = bucket.start.duration_since(at(0)).as_secs();
        (start, bucket.count, bucket.errors)
    };

    histogram.buckets().iter().map(to_row).collect()
}

fn by_minute() -> Histogram {
    Histogram::with_size(BucketSize::parse("1m").unwrap())
}

#[test]
fn buckets_begin_on_the_clock_and_an_empty_one_is_listed() {
    let mut histogram = by_minute();

    histogram.add(Some(at(130)), Severity::Error);
    histogram.add(Some(at(59)), Severity::Ordinary);
    histogram.add(Some(at(120)), Severity::Warning);

    assert_eq!(rows(&histogram), [(0, 1, 0), (60, 0, 0), (120, 2, 1)]);
}

#[test]
fn an_automatic_size_grows_to_fit_and_loses_no_count() {
    let mut histogram = Histogram::fitting(4);

    for second in 0..900 {
        histogram.add(Some(at(second)), Severity::Error);
    }

    assert_eq!(histogram.size().to_string(), "5m");
    assert_eq!(
        rows(&histogram),
        [(0, 300, 300), (300, 300, 300), (600, 300, 300)]
    );
}

#[test]
fn one_wrong_time_does_not_bring_millions_of_empty_buckets() {
    let mut histogram = by_minute();

    histogram.add(Some(at(0)), Severity::Ordinary);
    histogram.add(Some(Timestamp::MAX), Severity::Ordinary);

    assert_eq!(histogram.buckets().len(), 2);
}

#[test]
fn a_bucket_size_is_a_positive_number_of_whole_seconds() {
    for text in ["0s", "-1m", "1500ms", "5", "9999d"] {
        assert!(BucketSize::parse(text).is_err(), "{text}");
    }
}

fn ranked_messages(messages: impl IntoIterator<Item = String>) -> RankedValues {
    let dialect = Dialect::standard();
    let mut values = TopValues::new(FieldName::new("message"));

    for message in messages {
        values.add(&event(json!({"msg": message})), "mail", &dialect);
    }
    values.ranked(1)
}

#[test]
fn values_are_counted_under_the_agents_own_name_for_the_field() {
    let ranked = ranked_messages(["a", "b", "b"].map(str::to_owned));

    assert_eq!(json!(ranked.values), json!([{"value": "b", "count": 2}]));
    assert_eq!(ranked.distinct_count, 2);
    assert_eq!(ranked.warning(), None);
}

#[test]
fn with_too_many_values_the_common_ones_stay_and_the_counts_say_they_are_partial() {
    let rare = (0..40).map(|number| number.to_string() + &"x".repeat(900_000));
    let common = vec!["common".to_owned(); 5];

    let ranked = ranked_messages(common.into_iter().chain(rare));

    assert_eq!(ranked.values[0].count, 5);
    assert!(ranked.warning().is_some());
}

async fn answer(query: &str) -> Result<SqlAnswer> {
    let mut table = EventTable::new(query)?;
    let json = json!({
        "sequence": 7,
        "ts": 1_798_189_200,
        "level": "info",
        "kind": "mail.sent",
        "msg": "a \"b\"",
        "job_id": 12,
        "tags": ["x", "y"],
    });

    table.add(&event(json), "mail", &Dialect::standard())?;
    table.answer().await
}

#[tokio::test]
async fn the_table_has_the_same_columns_for_any_agent() {
    let query =
        "select agent, sequence, time, severity, type, message, case_id, job_id from events";

    let answer = answer(query).await.unwrap();

    let time = "2026-12-25T09:00:00.000Z";
    assert_eq!(
        json!(answer.rows),
        json!([["mail", 7, time, "info", "mail.sent", "a \"b\"", null, "12"]])
    );
}

#[tokio::test]
async fn a_query_can_look_inside_the_json() {
    let query = "select value from events, json_each(events.json, '$.tags');";

    let answer = answer(query).await.unwrap();

    assert_eq!(json!(answer.rows), json!([["x"], ["y"]]));
}

#[tokio::test]
async fn anything_but_one_select_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("other.db").display().to_string();
    let queries = [
        "",
        "-- nothing",
        "delete from events returning *",
        "create table other(a)",
        "select 1; select 2",
        "select ?",
        "select load_extension('none')",
        "pragma temp_store",
        "select * from pragma_database_list",
        &format!("attach '{file}' as other"),
        &format!("vacuum into '{file}'"),
    ];

    for query in queries {
        let error = answer(query).await.unwrap_err();

        assert_eq!(error.kind, ErrorKind::Usage, "{query}: {error}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn a_mistake_in_a_query_is_explained_with_the_tables_columns() {
    let error = answer("select mesage from events").await.unwrap_err();

    assert!(error.message.contains("mesage"), "{error}");
    assert!(error.hint.unwrap().contains("message"));
}

#[tokio::test]
async fn an_endless_result_is_cut_and_says_so() {
    let query = "with recursive n(i) as (select 1 union all select i + 1 from n) select i from n";

    assert!(answer(query).await.unwrap().is_cut);
}

#[tokio::test]
async fn a_repeated_column_name_is_numbered() {
    let answer = answer("select 1 as n, 2 as n").await.unwrap();

    assert_eq!(answer.columns, ["n", "n:2"]);
}
