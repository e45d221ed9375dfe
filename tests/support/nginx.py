"""Makes a shipped nginx file runnable by a test."""

import os


def write_config(folder, site, replacements):
    """Write `folder/nginx.conf` around `site`, with the test's values for the shipped ones."""
    for shipped, ours in replacements.items():
        assert shipped in site
        site = site.replace(shipped, ours)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    user = "user root;" if os.geteuid() == 0 else ""
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; {user} events {{}}"
        f"http {{ access_log off; {temporary}\n{site} }}"
    )
