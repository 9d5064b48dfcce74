//! Alert channels: their settings, their secrets, and sending through them.

mod audience;
pub mod channel;
mod channels;
mod delivery;
mod email;
mod keys;
mod message;
mod post;
mod sealing;
mod send_error;
mod state;
mod stored;

pub use audience::Audiences;
pub use channels::Channels;
pub use delivery::{Delivery, Loss, Progress, Setback};
pub use keys::Keys;
pub use post::hmac_sha256;
pub use sealing::{LOCKED, keep_sealed, seal_for_all};
pub use send_error::SendError;
pub use state::ChannelState;
pub use stored::StoredChannel;
