//! Where plain text may go.

use std::net::IpAddr;

use url::Url;

/// Whether it leads to this machine, so that nothing crosses a network.
pub fn is_loopback(url: &Url) -> bool {
    // Only a few schemes have their host read as an address, and `smtp` is not among them.
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host.parse().map_or(host == "localhost", |address: IpAddr| address.is_loopback())
}
