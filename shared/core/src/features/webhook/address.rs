//! Where a deployed stack may send a webhook: over HTTPS, to an address on the public internet.

use std::net::IpAddr;

use ipnet::IpNet;
use url::{Host, Url};

use crate::message::Message;
use crate::{limits, message, values};

/// From IANA's registries of special-purpose addresses. Of IPv6, only `2000::/3` is public at all.
const NOT_PUBLIC: [&str; 17] = [
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/3",
    "2001::/23",
    "2001:db8::/32",
    "2002::/16",
    "3fff::/20",
];

/// `is_local` also allows private addresses, but still no metadata service.
pub fn is_allowed(address: IpAddr, is_local: bool) -> bool {
    let is_allowed_locally = match address {
        IpAddr::V4(address) => !address.is_link_local(),
        IpAddr::V6(address) => address.is_loopback(),
    };
    is_public(address) || is_local && is_allowed_locally
}

fn is_public(address: IpAddr) -> bool {
    let is_within =
        |range: &str| range.parse::<IpNet>().is_ok_and(|range| range.contains(&address));
    (address.is_ipv4() || is_within("2000::/3")) && !NOT_PUBLIC.into_iter().any(is_within)
}

/// A name passes, and its addresses are checked when the courier connects. `is_local` allows plain HTTP.
pub fn check(url: &str, is_local: bool) -> Result<Url, Message> {
    if url.len() > limits::URL_BYTES {
        return Err(values::too_long(limits::URL_BYTES));
    }
    let url = Url::parse(url)
        .ok()
        .filter(|url| url.scheme() == "https" || is_local && url.scheme() == "http");
    let url = url.ok_or(message!("not_https", "must be an address that starts with https://"))?;
    let is_reachable = match url.host() {
        Some(Host::Ipv4(address)) => is_allowed(address.into(), is_local),
        Some(Host::Ipv6(address)) => is_allowed(address.into(), is_local),
        Some(Host::Domain(name)) => {
            is_local || name.trim_end_matches('.').rsplit('.').next() != Some("localhost")
        }
        None => false,
    };
    if !url.username().is_empty() || url.password().is_some() {
        Err(message!(
            "url_with_password",
            "must not hold a user name or a password; the signature proves who is calling"
        ))
    } else if is_reachable {
        Ok(url)
    } else {
        Err(message!("not_public", "must be a public address"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deployed_stack_takes_only_public_https_addresses() {
        for (url, when_deployed, when_local) in [
            ("https://example.com/hook?token=1", true, true),
            ("https://93.184.216.34:8443/", true, true),
            ("https://[2606:2800:220:1::1]/", true, true),
            ("http://example.com/", false, true),
            ("https://app.localhost./", false, true),
            ("https://127.0.0.1/", false, true),
            ("https://2130706433/", false, true),
            ("https://0x7f.1/", false, true),
            ("https://10.90.0.4/", false, true),
            ("https://172.31.255.255/", false, true),
            ("https://100.64.0.1/", false, true),
            ("https://255.255.255.255/", false, true),
            ("https://[::1]/", false, true),
            ("https://169.254.169.254/", false, false),
            ("https://[fd00:ec2::254]/", false, false),
            ("https://[::ffff:169.254.169.254]/", false, false),
            ("https://[64:ff9b::a00:1]/", false, false),
            ("https://[2002:a00:1::]/", false, false),
            ("https://ann:secret@example.com/", false, false),
            ("file:///etc/passwd", false, false),
            ("example.com", false, false),
        ] {
            assert_eq!(
                [false, true].map(|is_local| check(url, is_local).is_ok()),
                [when_deployed, when_local],
                "{url}"
            );
        }
    }
}
