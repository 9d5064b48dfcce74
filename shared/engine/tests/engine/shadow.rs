use jetjob_messages::Code;
use serde_json::json;

use crate::bench::{Bench, key};

#[test]
fn ticks_in_shadow_are_one_record_and_the_rest_run() {
    let mut bench = Bench::new();
    bench.save(json!({"schedule": {"every": "1s"}, "shadow": true}));
    bench.advance(2500);
    assert_eq!(bench.owner.engine.job_state(&key()).unwrap().next_at, None);
    bench.save(json!({"schedule": {"every": "1s"}, "shadow": {"until": bench.origin + 5000}}));
    assert_eq!(bench.owner.engine.job_state(&key()).unwrap().next_at, Some(bench.origin + 5000));
    bench.advance(3000);
    bench.save(json!({"schedule": {"every": "1s"}, "shadow": {"from": bench.origin + 7000}}));
    bench.advance(3000);
    assert_eq!((bench.ticks(), bench.skips()), (vec![5, 6], vec![(Code::Shadow, 1, 4, 4), (Code::Shadow, 7, 8, 2)]));
}

#[test]
fn an_outage_makes_up_for_no_tick_in_shadow() {
    for (misfire, ran) in [("fire_once", vec![2]), ("fire_all", vec![1, 2])] {
        let mut bench = Bench::new();
        let shadow = json!({"from": bench.origin + 3000});
        bench.save(json!({"schedule": {"every": "1s"}, "misfire": misfire, "misfire_after": "1s", "shadow": shadow}));
        bench.outage(10_000);
        bench.advance(2000);
        assert_eq!(bench.ticks(), ran, "{misfire}");
    }
}
