//! What an entry starts or contacts, and how long it may take.

use serde_json::Value;
use usher_catalog::template::render;
use usher_catalog::{OAuth, Server, Transport};

use super::{CALL_TIMEOUTS, Fields, OAUTH_FIELDS, START_TIMEOUTS, misshapen, scalar, strings};
use crate::Reason;
use crate::variables::{self, Position};

impl Fields<'_> {
    pub(super) fn launch(&mut self, server: &mut Server) -> Result<(), Reason> {
        let kind = self.take(&["type", "transportType", "transport"]).and_then(|(_, kind)| scalar(&kind));
        let transport = match kind.map(|kind| kind.to_lowercase().replace(['-', '_'], "")).as_deref() {
            Some("stdio" | "local") => Some(Transport::Stdio),
            Some("http" | "streamablehttp") => Some(Transport::Http),
            Some("sse") => Some(Transport::Sse),
            None | Some("remote") => None,
            Some(other) => return Err(Reason::unsupported(format!("Usher has no `{other}` transport"))),
        };
        let has_command =
            ["command", "cmd"].iter().any(|key| self.left.get(*key).is_some_and(|value| value != ""));
        match transport.map_or(has_command, |transport| transport == Transport::Stdio) {
            true => self.process(server),
            false => self.remote(server, transport),
        }
    }

    fn process(&mut self, server: &mut Server) -> Result<(), Reason> {
        let mut words = match self.left.get("command") {
            Some(Value::Array(_)) => self.list(&["command"])?.unwrap_or_default(),
            _ => Vec::from_iter(self.take(&["command", "cmd"]).and_then(|(_, command)| scalar(&command))),
        };
        let is_line = |line: &String| {
            line.split(' ').next().is_some_and(|first| !first.contains(['/', '\\']))
                && !line.contains(['"', '\''])
        };
        if self.host.splits_command && words.len() == 1 && is_line(&words[0]) {
            words = words[0].split_whitespace().map(str::to_owned).collect();
        }
        words.extend(self.list(&["args"])?.unwrap_or_default());
        let mut translated = words.iter().enumerate().map(|(index, word)| {
            let is_script = index > 0 && ["-c", "-lc", "-ic", "-ec"].contains(&words[index - 1].as_str());
            self.translator.translate(word, if is_script { Position::Script } else { Position::Other })
        });
        server.command = translated.next().transpose()?;
        server.args = translated.collect::<Result<_, _>>()?;
        for (name, value) in self.map(&["env", "environment", "envs"])? {
            server.env.insert(
                name,
                value.map(|value| self.translator.translate(&value, Position::Env)).transpose()?,
            );
        }
        server.working_directory = self.text(&["cwd", "working_directory"])?;
        for (_, value) in server
            .env
            .iter_mut()
            .filter(|(name, _)| self.host.adds_to_path && name.eq_ignore_ascii_case("PATH"))
        {
            let separator = if self.translator.surroundings.os == crate::Os::Windows { ';' } else { ':' };
            value.iter_mut().for_each(|path| path.insert_str(0, &format!("${{PATH}}{separator}")));
        }
        // Editors expand these themselves, and a launch that takes them as written finds nothing.
        for path in server
            .command
            .iter_mut()
            .chain(&mut server.working_directory)
            .chain(server.args.iter_mut().filter(|_| self.host.expands_home_in_args))
            .filter(|path| path.starts_with("~/"))
        {
            path.replace_range(..1, crate::HOME_TEMPLATE);
        }
        // A catalog would look for a relative env file beside itself.
        server.env_file = self.text(&["envFile"])?.map(|file| match file.strip_prefix("~/") {
            Some(below) => format!("{}/{below}", crate::HOME_TEMPLATE),
            None if file.starts_with(['/', '\\', '$']) || file.get(1..2) == Some(":") => file,
            None => format!("{}/{file}", self.translator.surroundings.project),
        });
        for variable in self.take(&["env_vars"]).iter().filter_map(|(_, list)| list.as_array()).flatten() {
            let name =
                variable.as_str().or(variable["name"].as_str().filter(|_| variable["source"] != "remote"));
            server
                .private_env
                .push(name.ok_or_else(|| misshapen("env_vars", "a list of local variables"))?.to_owned());
        }
        Ok(())
    }

    fn remote(&mut self, server: &mut Server, transport: Option<Transport>) -> Result<(), Reason> {
        if !self.host.loads_remotes {
            return Err(Reason::not_approved(format!(
                "{} loads no remote server from this file",
                self.host.name
            )));
        }
        server.transport = match transport {
            _ if self.left.contains_key("httpUrl") => Some(Transport::Http),
            Some(Transport::Http) if self.host.falls_back_to_sse => None,
            Some(transport) => Some(transport),
            None => self.host.untyped_url.map_err(Reason::not_approved)?,
        };
        server.url = self.text(&["httpUrl", "url", "serverUrl", "uri"])?;
        let scheme = server
            .url
            .as_deref()
            .and_then(|url| url.split_once("://"))
            .map(|(scheme, _)| scheme.trim().to_lowercase());
        if let Some(scheme) = scheme.filter(|scheme| !scheme.starts_with("http") && !scheme.contains('$')) {
            return Err(Reason::unsupported(format!("Usher has no `{scheme}` transport")));
        }
        for (name, value) in self.map(&["headers", "http_headers"])? {
            server
                .headers
                .insert(name, self.translator.translate(&value.unwrap_or_default(), Position::Header)?);
        }
        // Goose fills a remote server's address and headers from the entry's own variables.
        for (name, value) in self.map(&["envs"])? {
            let value = usher_catalog::template::escape(&value.unwrap_or_default());
            for text in server.headers.values_mut().chain(&mut server.url) {
                *text = text.replace(&format!("$${{{name}}}"), &value).replace(&format!("${name}"), &value);
            }
        }
        let from_env = |name: &str, default| {
            Ok::<_, Reason>(render(&variables::variable(name, default)?.unwrap_or_default()))
        };
        for (header, name) in self.map(&["env_http_headers"])? {
            server.headers.insert(header, from_env(&name.unwrap_or_default(), Some(""))?);
        }
        let token = match self.text(&["bearer_token_env_var", "bearerTokenEnvVar"])? {
            Some(name) => Some(from_env(&name, None)?),
            None => self.text(&["bearer_token", "apiKey"])?,
        };
        server.headers.extend(token.map(|token| ("Authorization".to_owned(), format!("Bearer {token}"))));
        server.oauth = Some(self.oauth()?).filter(|oauth| *oauth != OAuth::default());
        self.take(&["env", "args", "command", "cmd"]);
        Ok(())
    }

    fn oauth(&mut self) -> Result<OAuth, Reason> {
        if self.left.get("auth").and_then(Value::as_str).is_some_and(|flow| flow != "oauth") {
            return Err(Reason::unsupported("the host signs in to it with its own identity"));
        }
        let nested = self.take(&["oauth", "auth"]).and_then(|(_, value)| value.as_object().cloned());
        let nested = nested.into_iter().flatten();
        let beside = OAUTH_FIELDS.map(|key| self.take(&[key]));
        let mut oauth = OAuth::default();
        for (key, value) in
            nested.chain(beside.into_iter().flatten().map(|(key, value)| (key.to_owned(), value)))
        {
            let text =
                || scalar(&value).map(|text| self.translator.translate(&text, Position::Other)).transpose();
            match key.to_lowercase().replace('_', "").trim_start_matches("oauth") {
                "clientid" => oauth.client_id = text()?,
                "clientsecret" => oauth.client_secret = text()?,
                "callbackport" => oauth.callback_port = scalar(&value).and_then(|port| port.parse().ok()),
                "scopes" | "scope" => {
                    oauth.scopes = strings(&value).join(" ").split_whitespace().map(Into::into).collect()
                }
                "redirecturi"
                    if value.as_str().is_some_and(|uri| uri.starts_with("http://") && !uri.contains('$')) =>
                {
                    oauth.redirect_uri = scalar(&value)
                }
                "enabled" => {}
                "tokens" | "clientinformation" => {
                    return Err(Reason::unsupported("the host keeps its sign-in in this entry"));
                }
                _ => return Err(Reason::unsupported(format!("Usher has no sign-in setting like `{key}`"))),
            }
        }
        Ok(oauth)
    }

    pub(super) fn timeouts(&mut self, server: &mut Server) {
        let (units, patience) = (self.host.timeout_units_per_second, self.host.patience_seconds);
        let is_for_start = self.host.timeout_is_for_start;
        let mut seconds = |key: &str, per_second: f64| {
            let number: f64 = scalar(&self.take(&[key])?.1)?.parse().ok()?;
            // Less than a second is a number of seconds from another host's example, and Claude Code ignores it.
            Some(number / per_second).filter(|seconds| *seconds >= 1.0 && seconds.is_finite())
        };
        // Where the host ignores `timeout`, its unit is a guess, so it can only lengthen the wait.
        let usual = patience.unwrap_or(server.call_timeout().as_secs_f64());
        let to_start = if is_for_start { seconds("timeout", 1.0) } else { None };
        let to_call =
            seconds("timeout", units.unwrap_or(1000.0)).filter(|given| units.is_some() || *given > usual);
        let mut first = |given: Option<f64>, spellings: &[(&str, f64)]| {
            spellings.iter().fold(given, |found, (key, per_second)| found.or(seconds(key, *per_second)))
        };
        server.call_timeout_seconds = first(to_call, &CALL_TIMEOUTS);
        server.connect_timeout_seconds = first(to_start, &START_TIMEOUTS);
    }
}
