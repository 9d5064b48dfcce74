fn main() {
    jetjob_executor::process::supervise_if_asked();
}
