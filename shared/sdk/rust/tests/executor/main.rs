//! The SDK on a real nats-server, against a scripted owner.

mod example;
mod manual;
mod outages;
mod owner;
mod running;
mod steps;
