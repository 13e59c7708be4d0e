//! The name server of a confined server, so that a `connect` can be traced back to the name that was meant.
//!
//! A name that is not listed is never looked up. It gets a stand-in address, and the user is asked if the server
//! then connects to that.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr};

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use usher_catalog::sandbox::{Address, Host};

use crate::gate::{Gate, Way};

/// The first of a range that is set aside for tests of networks, and is never routed.
const STAND_INS: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
const MOST_NAMES: usize = 50_000;
const HEADER: usize = 12;
const TYPE_A: [u8; 2] = [0, 1];

#[derive(Default)]
pub(super) struct Names(Mutex<Table>);

#[derive(Default)]
struct Table {
    addresses: HashMap<Host, Ipv4Addr>,
    /// The last to be looked up comes first.
    hosts: HashMap<IpAddr, Vec<Host>>,
}

struct Query<'a> {
    id: [u8; 2],
    /// The name, type and class, as they came.
    question: &'a [u8],
    name: String,
    wants_address: bool,
}

impl Names {
    /// The names that were given this address, and then the address itself.
    pub fn hosts_at(&self, ip: IpAddr) -> Vec<Host> {
        self.0.lock().hosts.get(&ip).into_iter().flatten().cloned().chain([ip.into()]).collect()
    }

    /// DNS over TCP.
    pub async fn serve(&self, mut client: TcpStream, gate: &Gate) -> io::Result<()> {
        loop {
            let mut message = vec![0; client.read_u16().await?.into()];
            client.read_exact(&mut message).await?;
            let query = Query::read(&message).ok_or(io::ErrorKind::InvalidData)?;
            let address = match Host::parse(&query.name).filter(|_| query.wants_address) {
                Some(host) => self.address_of(host, &query.name, gate).await,
                None => None,
            };
            client.write_all(&query.answer(address)).await?;
        }
    }

    /// The gate looks the name up again for each connection, so an answer never goes stale.
    async fn address_of(&self, host: Host, name: &str, gate: &Gate) -> Option<Ipv4Addr> {
        let known = self.0.lock().addresses.get(&host).copied();
        if host == Host::Local || known.is_some() {
            return known.or(Some(Ipv4Addr::LOCALHOST));
        }
        // Some servers refuse an address that is not public, so a listed name gets its own where it has one.
        let is_behind_proxy =
            gate.upstream_for(&Address { host: host.clone(), port: 443 }, Way::Tunnel).is_some();
        // Behind a proxy there may be no name service, but a server that fetches from any site checks addresses.
        let is_looked_up = gate.lists(&host) && (!is_behind_proxy || gate.has_every_public_host());
        let real = if is_looked_up { look_up(name).await } else { None };
        let mut table = self.0.lock();
        let count = Some(table.addresses.len()).filter(|count| *count < MOST_NAMES)?;
        let address = real.unwrap_or(Ipv4Addr::from_bits(STAND_INS.to_bits() + count as u32));
        if let Some(known) = table.addresses.get(&host) {
            return Some(*known);
        }
        table.hosts.entry(address.into()).or_default().insert(0, host.clone());
        table.addresses.insert(host, address);
        Some(address)
    }
}

async fn look_up(name: &str) -> Option<Ipv4Addr> {
    tokio::net::lookup_host((name, 0)).await.ok()?.find_map(|place| match place.ip().into() {
        Host::Ip(IpAddr::V4(ip)) if !ip.is_loopback() => Some(ip),
        _ => None,
    })
}

impl<'a> Query<'a> {
    fn read(message: &'a [u8]) -> Option<Self> {
        let (mut labels, mut at) = (Vec::new(), HEADER);
        while let length @ 1.. =
            usize::from(*message.get(at).filter(|length| **length < 64 && at < HEADER + 255)?)
        {
            labels.push(str::from_utf8(message.get(at + 1..at + 1 + length)?).ok()?);
            at += 1 + length;
        }
        let question = message.get(HEADER..at + 5)?;
        let wants_address = message[at + 1..at + 3] == TYPE_A;
        Some(Self { id: *message.first_chunk()?, question, name: labels.join("."), wants_address })
    }

    /// With its length in front. No address means that the name has no record of this type.
    fn answer(&self, address: Option<Ipv4Addr>) -> Vec<u8> {
        // An answer, by a resolver, with one question.
        let header = [0x81, 0x80, 0, 1, 0, address.is_some().into(), 0, 0, 0, 0];
        let mut message = [&self.id[..], &header, self.question].concat();
        if let Some(address) = address {
            // The question's name, type A, class IN, a minute to live, four bytes.
            message.extend(
                [0xC0, HEADER as u8, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4].into_iter().chain(address.octets()),
            );
        }
        [&(message.len() as u16).to_be_bytes()[..], &message].concat()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_query_is_read_whole_or_not_at_all(labels in prop::collection::vec("[a-z]{1,9}", 1..4), cut in 0..60_usize) {
            let name = labels.iter().flat_map(|label| [label.len() as u8].into_iter().chain(label.bytes()));
            let message: Vec<u8> = [7; HEADER].into_iter().chain(name).chain([0, 0, 1, 0, 1]).collect();
            let query = Query::read(&message).unwrap();
            prop_assert_eq!((&query.name, query.wants_address), (&labels.join("."), true));
            prop_assert!(query.answer(Some(STAND_INS)).ends_with(&STAND_INS.octets()));
            prop_assert_eq!(Query::read(&message[..cut.min(message.len())]).is_some(), cut >= message.len());
        }
    }
}
