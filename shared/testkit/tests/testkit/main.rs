mod nats;
mod process;
mod proxy;
