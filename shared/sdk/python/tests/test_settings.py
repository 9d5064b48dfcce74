from datetime import timedelta
from pathlib import Path

import pytest

from jetjob import Error, Executor
from jetjob._access import Access, read_creds
from jetjob._settings import Given, Settings, folder, parse_grace, parse_log_limit


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"app": None}, r"JETJOB_APP\) is not set"),
        ({"app": "a.b"}, "JETJOB_APP.*'a.b'"),
        ({"name": " "}, "JETJOB_NAME.* empty"),
        ({"name": "x\n"}, "control characters"),
        ({"name": "账" * 86}, "has 258"),
        ({"concurrency": 0}, "from 1 to 10000"),
        ({"grace": -1}, "JETJOB_GRACE"),
        ({"grace": "30"}, "such as 30s"),
        ({"grace": "10M"}, "minutes or months"),
        ({"log_limit": "16M"}, "JETJOB_LOG_LIMIT"),
        ({"labels": "a=b,gpu"}, "JETJOB_LABELS.*NAME=VALUE.*'gpu'"),
        ({"labels": {"gpu": "a,b=c"}}, "'gpu=a,b=c'"),
        ({"labels": {"gpu": "x" * 65}}, "1 to 64"),
        ({"labels": "gpu=a,gpu=b"}, "gpu has two values"),
        ({"labels": {f"n{number}": "x" for number in range(21)}}, "at most 20"),
        ({"reserved": True}, "needs at least one label"),
        ({"reserved": "maybe"}, "JETJOB_RESERVED.*'maybe'"),
        ({"data_dir": __file__}, "data directory"),
        ({"nats": None}, "no NATS server is named"),
        ({"nats": "http://127.0.0.1"}, "'http://127.0.0.1'"),
        ({"nats": "nats://u:secret,secret@127.0.0.1"}, "value 1"),
        ({"nats": "nats://u:secret@127.0.0.1,nats://127.0.0.1"}, "different credentials"),
        ({"nats_token": ""}, r"JETJOB_NATS_TOKEN\) is empty"),
        ({"nats_password": "secret"}, "needs nats_user"),
        ({"nats_token": "secret", "nats_user": "u", "nats_password": "secret"}, "give only one"),
        ({"nats_nkey": __file__}, "JETJOB_NATS_NKEY.*NKey seed"),
        ({"nats_domain": "a.b"}, "JETJOB_NATS_DOMAIN"),
        ({"nats_creds": __file__}, "JETJOB_NATS_CREDS.*NKey seed"),
        ({"nats_tls_ca": "missing.pem"}, "JETJOB_NATS_TLS_CA.*No such file"),
        ({"nats_tls_cert": __file__, "nats_tls_key": __file__}, "JETJOB_NATS_TLS_CERT.*no certificate"),
    ],
)
@pytest.mark.usefixtures("owner")
def test_a_bad_setting_is_named_with_no_secret(settings, expected, tmp_path):
    with pytest.raises(Error, match=expected) as raised:
        Executor(**{"app": "billing", "nats": "127.0.0.1:1", "data_dir": tmp_path, **settings}).start()
    assert "secret" not in str(raised.value)


def test_code_comes_before_variables(monkeypatch):
    monkeypatch.setenv("JETJOB_APP", "billing")
    monkeypatch.setenv("JETJOB_GRACE", "1s")
    settings = Settings.read(Given({"grace": timedelta(0), "name": "w"}))
    assert (settings.app, settings.grace, settings.slots) == ("billing", 0, 64)
    assert settings.data_dir.parts[-4:] == ("jetjob", "executors", "billing", "w")


def test_labels_in_code_replace_those_of_the_variable(monkeypatch):
    monkeypatch.setenv("JETJOB_LABELS", " zone = 华东 ,a=b,a=b,")
    monkeypatch.setenv("JETJOB_RESERVED", "On")
    settings = Settings.read(Given({"app": "billing"}))
    assert (settings.labels, settings.reserved) == ({"zone": "华东", "a": "b"}, True)
    settings = Settings.read(Given({"app": "billing", "labels": {"gpu": "a100"}, "reserved": False}))
    assert (settings.labels, settings.reserved) == ({"gpu": "a100"}, False)


def test_values_are_spelled_as_on_the_command_line():
    assert [parse_grace(text) for text in ("0", "500MS", "1h 30m", " 2 Minutes", "1.5s")] == [0, 0.5, 5400, 120, 1.5]
    assert [parse_log_limit(text) for text in ("1000", "64 kib", "16MiB")] == [1000, 65_536, 16 << 20]


def test_any_name_gives_one_folder_of_its_own():
    assert folder("东区") != folder("西区")
    assert all("/" not in folder(name) and folder(name)[0] != "." for name in ("..", "/etc", "a/../b"))


def test_credentials_are_parted_from_urls():
    access = Access(Given({"nats": ["tls://u:p%2Cq@[::1]", " u:p%2Cq@127.0.0.1:5"]}))
    assert access.urls == ["tls://[::1]:4222", "nats://127.0.0.1:5"]
    assert access.options() == {"user": "u", "password": "p,q", "tls": None, "tls_handshake_first": False}


def test_a_credentials_file_may_have_a_bom_crlf_and_no_last_line_ending(tmp_path):
    lines = ["-----BEGIN NATS USER JWT-----", "a.b.c", "", "-----BEGIN USER NKEY SEED-----", "SU" + "A" * 56, ""]
    (tmp_path / "clean").write_text("\n".join(lines))
    (tmp_path / "typed").write_text("\r\n".join(lines).strip(), "utf-8-sig")
    assert read_creds(tmp_path / "typed") == read_creds(tmp_path / "clean")


def test_a_credentials_file_is_read_for_each_connection(tmp_path, monkeypatch):
    def write(jwt):
        (tmp_path / "creds").write_text(f"BEGIN NATS USER JWT-\n{jwt}\nBEGIN USER NKEY SEED-\nSU{'A' * 56}\n")

    write("old")
    monkeypatch.chdir(tmp_path)
    access = Access(Given({"nats": "127.0.0.1", "nats_creds": "creds"}))
    monkeypatch.chdir(tmp_path.parent)
    write("renewed")
    assert "renewed" in access.options()["user_credentials"]


def test_certificates_are_found_after_a_change_of_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[3] / "connect/tests/connect/fixtures")
    files = {"nats_tls_ca": "ca.pem", "nats_tls_cert": "peer.pem", "nats_tls_key": "peer.key"}
    access = Access(Given({"nats": "127.0.0.1", **files}))
    monkeypatch.chdir(tmp_path)
    assert access.options()["tls"].cert_store_stats()["x509"] == 1
