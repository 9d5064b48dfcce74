use super::*;

fn filled() -> (Bench, Journal) {
    let (mut bench, mut journal) = (Bench::new(), Journal::new(&["app/job"]));
    journal.run("app/job", Status::Succeeded);
    bench.fold(&journal.entries);
    (bench.restart(), journal)
}

#[test]
fn a_damaged_file_or_another_schema_is_set_aside_and_built_again() {
    let spoilers: [fn(&PathBuf); 3] = [
        |path| std::fs::write(path, "this is no database, and long enough to tell".repeat(99)).unwrap(),
        |path| std::fs::File::options().write(true).open(path).unwrap().set_len(5000).unwrap(),
        |path| rusqlite::Connection::open(path).unwrap().pragma_update(None, "user_version", 99).unwrap(),
    ];
    for spoil in spoilers {
        let (bench, journal) = filled();
        let (path, directory) = (bench.path(), bench.close());
        spoil(&path);
        let mut bench = Bench::open(directory);
        assert!(path.with_extension("old").exists());
        assert_eq!(bench.all(), []);
        bench.fold(&journal.entries);
        assert_eq!(bench.all().len(), 1);
    }
}

#[test]
fn another_clusters_history_is_not_shown() {
    let (bench, _) = filled();
    let (path, directory) = (bench.path(), bench.close());
    let database =
        Database::open(&path, &ClusterInfo { id: Uuid::from_u128(8), ..cluster() }, &Default::default()).unwrap();
    assert!(path.with_extension("old").exists());
    assert_eq!(Bench { database, directory }.all(), []);
}

#[test]
fn a_second_admin_leaves_the_file_to_the_first() {
    let (mut bench, _) = filled();
    let refusal = Database::open(&bench.path(), &cluster(), &Default::default()).err().unwrap();
    assert!(refusal.to_string().contains("--data-dir"), "{refusal:#}");
    assert_eq!(bench.all().len(), 1);
}
