//! The file store. The keyring is tested through the real binary, on a private bus.

use std::{fs, thread};

use usher_secrets::{Backend, Error, Scope, Secret, Store};

#[test]
fn scopes_do_not_see_each_other() {
    let home = tempfile::tempdir().unwrap();
    let store = Store::new(home.path(), Some("file"));
    store.set(&Scope::user(), "token", &"mine".into()).unwrap();
    for other in [Scope::catalog("user"), Scope::internal("user")] {
        assert_eq!(store.get(&other, "token").unwrap(), None);
        assert!(!store.remove(&other, "token").unwrap());
    }
    assert_eq!(store.get(&Scope::user(), "token").unwrap(), Some(Secret::from("mine")));
    assert!(store.remove(&Scope::user(), "token").unwrap());
    assert!(!fs::read_to_string(store.file_path()).unwrap().contains("mine"));
}

#[test]
fn the_choice_outlives_the_variable() {
    let home = tempfile::tempdir().unwrap();
    Store::new(home.path(), Some("FILE")).set(&Scope::user(), "a", &"value".into()).unwrap();
    let store = Store::new(home.path(), None);
    assert_eq!(store.backend().unwrap(), Backend::File);
    assert_eq!(store.list(&Scope::user()).unwrap(), ["a"]);
    assert_eq!(store.take_notice(), None);
}

#[test]
fn writers_at_the_same_time_lose_nothing() {
    let home = tempfile::tempdir().unwrap();
    let store = Store::new(&home.path().join("new"), Some("file"));
    thread::scope(|threads| {
        for index in 0..8 {
            let store = &store;
            threads.spawn(move || store.set(&Scope::user(), &format!("n{index}"), &"value".into()).unwrap());
        }
    });
    assert_eq!(store.list(&Scope::user()).unwrap().len(), 8);
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(fs::metadata(store.file_path()).unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_damaged_file_is_kept_and_never_quoted() {
    let home = tempfile::tempdir().unwrap();
    let store = Store::new(home.path(), Some("file"));
    let damaged = r#"{"version":1,"scopes":{"user":"hunter2"}}"#;
    fs::write(store.file_path(), damaged).unwrap();
    let error = store.set(&Scope::user(), "a", &"value".into()).unwrap_err();
    assert!(matches!(error, Error::Damaged { .. }));
    assert!(!error.to_string().contains("hunter2"));
    assert_eq!(fs::read_to_string(store.file_path()).unwrap(), damaged);
}

#[test]
fn one_bad_name_stores_nothing() {
    let home = tempfile::tempdir().unwrap();
    let store = Store::new(home.path(), Some("file"));
    let secrets = [("good".to_owned(), "value".into()), ("KEY=hunter2".to_owned(), "value".into())];
    assert!(!store.set_all(&Scope::user(), &secrets).unwrap_err().to_string().contains("hunter2"));
    assert!(store.list(&Scope::user()).unwrap().is_empty());
}
