//! `fix` removes findings, adds none, settles, and keeps the rest of a file.

use proptest::prelude::*;

use crate::support::*;

const GRANTS: [&str; 10] = [
    "Bash",
    "Bash(git *)",
    "Bash(git status)",
    "Bash(terraform *)",
    "Bash(gh:*)",
    "Bash(python3 *)",
    "Bash(rm *)",
    "Bash(npm test)",
    "Bash(kubectl *)",
    "Bash(git push *)",
];

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn fixes_settle_and_add_nothing(allow in prop::sample::subsequence(&GRANTS[..], 1..5), deny in prop::sample::subsequence(&["Bash(git push --force *)", "Read(.env)"][..], 0..2)) {
        let tree = Tree::new(&[(SETTINGS, &permissions(&allow, &deny))]);
        let before = tree.alarms(&["scan"]);
        prop_assert_eq!(tree.run(&["fix", "--write"]).status, 0);
        let (after, fixed) = (tree.alarms(&["scan"]), tree.read(SETTINGS));
        prop_assert!(after.iter().all(|alarm| before.contains(alarm)) && after.len() <= before.len(), "{before:?} became {after:?}");
        prop_assert!(deny.iter().all(|rule| fixed.contains(rule)));
        tree.run(&["fix", "--write"]);
        prop_assert_eq!(tree.read(SETTINGS), fixed);
    }
}

#[test]
fn nothing_is_written_unless_asked() {
    let settings = permissions(&["Bash(terraform *)"], &[]);
    let tree = Tree::new(&[(SETTINGS, &settings)]);
    assert!(tree.run(&["fix"]).out.contains("terraform destroy"));
    assert_eq!(tree.read(SETTINGS), settings);
}

#[test]
fn harmless_calls_stay_open() {
    let tree = Tree::new(&[(SETTINGS, &permissions(&["Bash(terraform *)"], &[]))]);
    tree.run(&["fix", "--write"]);
    let gate = |line| tree.json(&["can", "--agent=claude-code", "--shell", line])["gate"].take();
    assert_eq!([gate("terraform plan"), gate("terraform destroy")], ["allow", "ask"]);
}

#[test]
fn comments_line_ends_and_the_byte_order_mark_stay() {
    let tree = Tree::new(&[(
        "opencode.jsonc",
        "\u{feff}{\r\n\t// ours\r\n\t\"permission\": {\r\n\t\t\"bash\": {\r\n\t\t\t\"*\": \"ask\",\r\n\t\t\t\"terraform *\": \"allow\"\r\n\t\t}\r\n\t}\r\n}\r\n",
    )]);
    assert_eq!(tree.alarms(&["scan"]), ["error ungated-destroy"]);
    tree.run(&["fix", "--write"]);
    let fixed = tree.read("opencode.jsonc");
    assert!(fixed.starts_with("\u{feff}{\r\n\t// ours\r\n") && !fixed.replace("\r\n", "").contains('\n'), "{fixed:?}");
    assert_eq!(tree.alarms(&["scan"]), [""; 0]);
}

#[test]
fn other_spellings_are_gated_too() {
    let tree = Tree::new(&[(SETTINGS, &permissions(&["Bash(terraform *)", "Bash(git *)", "Bash(gh pr:*)"], &[]))]);
    tree.run(&["fix", "--write"]);
    for line in
        ["git -C . clean -fdx", "terraform -chdir=x destroy", "terraform -chdir=x state rm a", "gh pr -R a/b merge 1"]
    {
        assert_eq!(tree.json(&["can", "--agent=claude-code", "--shell", line])["gate"], "ask", "{line}");
    }
}
