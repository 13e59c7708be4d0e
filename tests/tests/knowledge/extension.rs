use serde_json::json;
use usher_tests::{Era, assert_has};

use crate::{with_skills, write_skill};

#[test]
fn an_entry_lists_every_file_with_the_digest_of_what_is_read() {
    let sandbox = with_skills(json!({"deniedSkills": ["release-notes"]}));
    sandbox.write(
        "skills/pdf/SKILL.md",
        "---\nname: pdf\ndescription: Forms.\nx-beta: yes\nmetadata:\n  v: \"1\"\n---\n",
    );
    sandbox.write("skills/pdf/my notes.txt", "\u{feff}a\r\n");
    write_skill(&sandbox, "skills", "loose", "Use when: asked");
    for era in [Era::Modern, Era::Legacy] {
        let mut host = sandbox.serve_as(era, &[]);
        assert_eq!(host.hello["capabilities"]["extensions"]["io.modelcontextprotocol/skills"], json!({}));
        let list = host.result("skills/list", json!({}));
        let got = host.result("skills/get", json!({"uri": "skill://pdf/SKILL.md"}));
        assert_eq!(list["skills"], json!([got["skill"]]));
        assert!(
            [&list, &got].iter().all(|result| result["resultType"] == "complete" && result["ttlMs"] == 0)
        );
        assert_eq!(
            got["skill"]["frontmatter"],
            json!({"name": "pdf", "description": "Forms.", "x-beta": "yes", "metadata": {"v": "1"}})
        );
        let uri = "skill://pdf/my%20notes.txt";
        let digest = "sha256:ea3948106c12d96eaf84d4bb8be214b194c3442acb99a3005251960b0ec2ba63";
        assert_eq!(got["skill"]["resources"][1], json!({"uri": uri, "digest": digest, "size": 6}));
        assert_eq!(
            host.result("resources/read", json!({"uri": uri}))["contents"][0]["text"],
            "\u{feff}a\r\n"
        );
        assert_has!(
            host.result("resources/read", json!({"uri": "skill://index.json"})),
            "skill://pdf/SKILL.md"
        );
        for uri in
            ["skill://none/SKILL.md", "skill://release-notes/SKILL.md", "skill://pdf/%2E%2E/loose/SKILL.md"]
        {
            for method in ["skills/get", "resources/read"] {
                assert_eq!(
                    host.request(method, json!({"uri": uri}))["error"]["code"],
                    -32602,
                    "{method} {uri}"
                );
            }
        }
    }
}

#[test]
fn pages_cover_every_skill_once() {
    let sandbox = with_skills(json!({}));
    (0..120).for_each(|number| write_skill(&sandbox, "skills", &format!("a{number}"), "One of many."));
    let mut host = sandbox.serve_as(Era::Modern, &[]);
    let first = host.result("skills/list", json!({}));
    let second = host.result("skills/list", json!({"cursor": first["nextCursor"]}));
    let entries = [&first, &second].into_iter().flat_map(|page| page["skills"].as_array().unwrap());
    let uris: Vec<_> = entries.map(|entry| entry["uri"].as_str().unwrap()).collect();
    assert_eq!((uris.len(), uris.iter().collect::<std::collections::HashSet<_>>().len()), (122, 122));
    assert!(second.get("nextCursor").is_none());
}
