//! `jetjob import`, on a real MariaDB and its `mysqldump`. The files are judged by what `apply` reads from them.

mod conversion;
mod cut_over;
mod files;
mod mariadb;
mod schedules;
mod schema;
mod sources;
mod support;
