//! `jetjob import`, on a real MariaDB and PostgreSQL and their dumps. The files are judged by what `apply` reads from them.

mod conversion;
mod cut_over;
mod dialects;
mod files;
mod mariadb;
mod postgres;
mod schedules;
mod schema;
mod shadow;
mod sources;
mod support;
mod xxl_admin;
