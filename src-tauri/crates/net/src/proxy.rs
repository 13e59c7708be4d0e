//! What the HTTP library misses in the system's proxy settings.
//!
//! On macOS it reads no exceptions. On Windows it does not know `<local>` or a `*` inside a name, and it speaks TLS
//! to a proxy that is given as `https=HOST:PORT`, which means a plain proxy for HTTPS addresses.

use std::net::IpAddr;

use ipnet::IpNet;
use reqwest::{NoProxy, Proxy};
use url::{Host, Url};
use wildmatch::WildMatch;

/// Windows' word for every name without a dot.
const SIMPLE_NAMES: &str = "<local>";

#[derive(Default)]
pub(crate) struct SystemProxy {
    exceptions: Vec<String>,
    /// Windows' `ProxyServer`.
    servers: String,
}

impl SystemProxy {
    #[cfg(target_os = "macos")]
    #[expect(unsafe_code, reason = "the library gives an array's items only as pointers")]
    pub fn read() -> Self {
        use system_configuration::core_foundation::array::CFArray;
        use system_configuration::core_foundation::base::{CFType, TCFType};
        use system_configuration::core_foundation::number::CFNumber;
        use system_configuration::core_foundation::string::CFString;
        use system_configuration::dynamic_store::SCDynamicStoreBuilder;

        let store = SCDynamicStoreBuilder::new("usher").build();
        let Some(settings) = store.and_then(|store| store.get_proxies()) else { return Self::default() };
        let setting = |key: &str| settings.find(CFString::new(key)).map(|value| (*value).clone());
        let mut exceptions = Vec::new();
        if let Some(list) = setting("ExceptionsList").and_then(CFType::downcast_into::<CFArray>) {
            for item in list.get_all_values() {
                // SAFETY: a property list's array holds Core Foundation objects, and `list` keeps them alive.
                let item = unsafe { CFType::wrap_under_get_rule(item) };
                exceptions.extend(item.downcast_into::<CFString>().map(|text| text.to_string()));
            }
        }
        let excludes_simple = setting("ExcludeSimpleHostnames").and_then(CFType::downcast_into::<CFNumber>);
        if excludes_simple.and_then(|flag| flag.to_i32()) == Some(1) {
            exceptions.push(SIMPLE_NAMES.to_owned());
        }
        Self { exceptions, servers: String::new() }
    }

    #[cfg(windows)]
    pub fn read() -> Self {
        let key = windows_registry::CURRENT_USER
            .open(r"Software\Microsoft\Windows\CurrentVersion\Internet Settings");
        let Some(key) = key.ok().filter(|key| key.get_u32("ProxyEnable").is_ok_and(|flag| flag != 0)) else {
            return Self::default();
        };
        let text = |name: &str| key.get_string(name).unwrap_or_default();
        Self {
            exceptions: text("ProxyOverride").split(';').map(str::to_owned).collect(),
            servers: text("ProxyServer"),
        }
    }

    #[cfg(not(any(target_os = "macos", windows)))]
    pub fn read() -> Self {
        Self::default()
    }

    pub fn is_bypassed_for(&self, url: &Url) -> bool {
        self.exceptions.iter().any(|exception| covers(&exception.trim().to_lowercase(), url))
    }

    /// None where the library reads the setting rightly.
    pub fn by_scheme(&self) -> Vec<Proxy> {
        let Some(secure) = self.server_for("https") else { return Vec::new() };
        let proxies = [Some(Proxy::https(secure)), self.server_for("http").map(Proxy::http)];
        proxies.into_iter().flatten().flatten().map(|proxy| proxy.no_proxy(NoProxy::from_env())).collect()
    }

    fn server_for(&self, scheme: &str) -> Option<String> {
        let server =
            self.servers.split([';', ' ']).find_map(|part| part.strip_prefix(scheme)?.strip_prefix('='))?;
        Some(if server.contains("://") { server.to_owned() } else { format!("http://{server}") })
    }
}

fn covers(exception: &str, url: &Url) -> bool {
    let Some(host) = url.host_str().map(|host| host.trim_end_matches('.')) else { return false };
    if exception == SIMPLE_NAMES {
        return matches!(url.host(), Some(Host::Domain(_))) && !host.contains('.');
    }
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    if let Some(network) = network(exception) {
        return address.is_some_and(|address| network.contains(&address));
    }
    let pattern = exception.strip_prefix(&format!("{}://", url.scheme())).unwrap_or(exception);
    let pattern = WildMatch::new(&format!("{}{pattern}", if pattern.starts_with('.') { "*" } else { "" }));
    pattern.matches(host)
        || url.port_or_known_default().is_some_and(|port| pattern.matches(&format!("{host}:{port}")))
}

/// macOS leaves a network's last zeros out, as in `169.254/16`.
fn network(text: &str) -> Option<IpNet> {
    let Some((start, length)) = text.split_once('/') else {
        return text.parse::<IpAddr>().ok().map(IpNet::from);
    };
    let zeros = if start.contains(':') { 0 } else { 3_usize.saturating_sub(start.matches('.').count()) };
    format!("{start}{}/{length}", ".0".repeat(zeros)).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exceptions_are_read_as_both_systems_write_them() {
        let written = "*.local; 172.16/12;<local>;.Corp.example;10.*;build-*.example;git.example:8443;fd00::/8;;http://a.b";
        let system =
            SystemProxy { exceptions: written.split(';').map(str::to_owned).collect(), ..Default::default() };
        let is_direct = |host: &str| system.is_bypassed_for(&format!("https://{host}/mcp").parse().unwrap());
        for host in ["nas.local", "172.20.1.1", "wiki", "a.corp.example", "10.1.2.3", "build-7.example"] {
            assert!(is_direct(host), "{host}");
        }
        assert!(is_direct("git.example:8443") && is_direct("[fd00::1]"));
        for host in ["local.example", "172.32.0.1", "notcorp.example", "git.example", "[2001:db8::1]", "a.b"]
        {
            assert!(!is_direct(host), "{host}");
        }
    }

    #[test]
    fn a_proxy_for_https_addresses_is_a_plain_one() {
        let system = |servers: &str| SystemProxy { servers: servers.to_owned(), ..Default::default() };
        let both = system("http=proxy:80;https=proxy:8080");
        assert_eq!(both.server_for("https").as_deref(), Some("http://proxy:8080"));
        assert_eq!((both.by_scheme().len(), system("proxy:80").by_scheme().len()), (2, 0));
    }
}
