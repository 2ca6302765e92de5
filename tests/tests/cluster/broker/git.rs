//! The real git and git-lfs, through the broker, to a real Gitea.

use ptyard_tests::*;
use serde_json::json;

async fn refused(ns: &Namespace, command: &str) -> String {
    let output = ns.ptyard(&["run", "demo", command]).await;
    assert_ne!(output.code, 0, "{command} succeeded: {}", output.stdout);
    output.stdout
}

#[tokio::test]
async fn ordinary_urls_work_within_the_prefix_and_only_allowed_refs_are_pushed() {
    let ns = Namespace::new("brokered-git").await;
    let gitea = Gitea::new(&ns).await;
    let team = &gitea.organization;
    let other = format!("{team}-other");
    gitea.create_organization(&other).await;
    for (organization, name) in [(team, "app"), (team, "library"), (&other, "private")] {
        gitea.create_repository(organization, name).await;
    }

    ns.broker(json!({"git": [gitea.access(&["refs/heads/wip/*"])]})).await;
    let setup = "git config --global user.name a; git config --global user.email a@test";
    ns.workspace("demo", json!({"broker": "team", "sources": [{"git": gitea.url("app.git")}], "setup": setup})).await;
    assert_eq!(ns.run("demo", "git config remote.origin.url").await.trim(), gitea.url("app.git"));

    // A pack of over 1 MiB is sent in chunks, after a probe with no commands.
    let commit = format!(
        "git submodule add -q git@{}:{team}/library.git && git lfs track '*.bin' && head -c 3000000 /dev/urandom >data.bin \
         && head -c 3000000 /dev/urandom >packed && git add . && git commit -qm work",
        Gitea::HOST
    );
    ns.run("demo", &commit).await;
    let rejection = refused(&ns, "git push origin HEAD:wip/a HEAD:main").await;
    assert_has!(rejection, "[remote rejected] HEAD -> main");
    assert_has!(rejection, "(ptyard: refs/heads/main is outside push for");
    assert_has!(refused(&ns, "git tag v1 && git push origin v1").await, "which allows refs/heads/wip/*");
    assert_has!(refused(&ns, "git push -o repo.private=false origin HEAD:wip/a").await, "no push options");
    assert_eq!([gitea.file("app", "main", "packed").await, gitea.file("app", "wip/a", "packed").await], [None, None]);

    ns.run("demo", "git push origin HEAD:wip/a HEAD:wip/b && git push origin :wip/b").await;
    let clone = format!("git clone -q --recurse-submodules -b wip/a {} ~/copy", gitea.url("app"));
    let compare = "cmp data.bin ~/copy/data.bin && cmp packed ~/copy/packed && ls ~/copy/library";
    assert_has!(ns.run("demo", &format!("{clone} && {compare}")).await, "README.md");
    ns.run("demo", "git commit -qm more --allow-empty && git push -q origin HEAD:wip/a").await;
    assert_has!(ns.run("demo", "git -C ~/copy pull -q && git -C ~/copy log -1 --format=%s").await, "more");

    gitea.api("PATCH", &format!("repos/{team}/library"), json!({"name": "renamed"})).await.ok();
    assert_has!(ns.run("demo", &format!("git ls-remote {}", gitea.url("library.git"))).await, "refs/heads/main");

    let outside = format!("https://{}/{other}/private.git", Gitea::HOST);
    assert_has!(
        refused(&ns, &format!("git ls-remote {outside}")).await,
        "is not under any url in spec.git of the AccessBroker team"
    );
    for path in ["../", "%2e%2e/", "app.git/../../", "..%2f"] {
        assert_has!(
            refused(&ns, &format!("git ls-remote {}{other}/private.git", gitea.url(path))).await,
            "remote: ptyard: "
        );
    }

    // An edit reaches the shell that is running. A server that `egress` lists is reached, with no credentials.
    let egress = json!([{"host": Gitea::HOST}, {"host": gitea.address}]);
    ns.patch("AccessBroker", "team", json!({"spec": {"git": [gitea.access(&[])], "egress": egress}})).await;
    assert_has!(refused(&ns, "git push origin HEAD:wip/c").await, "remote: ptyard: no ref may be pushed");
    let anonymous = format!("GIT_TERMINAL_PROMPT=0 GIT_SSL_NO_VERIFY=1 git ls-remote {outside}");
    assert_has!(refused(&ns, &anonymous).await, "could not read Username");
}
