//! Turns the list in `operations.rs` into a dispatcher and, for the UI, into TypeScript.

/// Each entry is `blocking name(param: Type, …) -> Type = body;`, or `async` for a body that awaits.
/// A blocking body runs on a thread of its own; an async one is dropped if its request is withdrawn.
/// Either can use `?` and the hub, under the name given first.
macro_rules! operations {
    ($hub:ident; $($(#[doc = $doc:literal])* $how:ident $name:ident($($param:ident: $type:ty),*) -> $reply:ty = $body:expr;)*) => {
        pub(super) async fn dispatch(
            $hub: std::sync::Arc<$crate::hub::Hub>,
            method: &str,
            params: usher_wire::Raw,
        ) -> Result<usher_wire::Raw, $crate::hub::fault::Fault> {
            let params = params.object().unwrap_or_default();
            match method {
                $(stringify!($name) => {
                    $(let $param: $type = $crate::hub::table::parameter(&params, stringify!($param))?;)*
                    $crate::hub::table::operations!(@run $how {
                        let reply: $reply = $body;
                        Ok::<_, $crate::hub::fault::Fault>(usher_wire::Raw::of(&reply))
                    })
                })*
                _ => Err($crate::hub::fault::Fault(format!("the hub has no operation {method}"))),
            }
        }

        #[cfg(test)]
        pub(super) fn describe(types: &mut $crate::hub::typescript::Types) {
            $(
                let params = [$(types.parameter::<$type>(stringify!($param))),*];
                types.operation::<$reply>(&[$($doc),*], stringify!($name), &params);
            )*
        }
    };
    (@run blocking $work:block) => { tokio::task::spawn_blocking(move || $work).await? };
    (@run async $work:block) => { Box::pin(async move $work).await };
}
pub(super) use operations;

/// A missing parameter reads as `null`. The value stays out of the error, since it may be a secret.
pub(super) fn parameter<T: serde::de::DeserializeOwned>(
    params: &usher_wire::Object,
    name: &str,
) -> Result<T, super::fault::Fault> {
    let value = params.get(name).cloned().unwrap_or(usher_wire::Raw::NULL);
    value.decode().map_err(|_| super::fault::Fault(format!("`{name}` is missing or has the wrong type")))
}
