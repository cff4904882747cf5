import base64
import json
import re
import subprocess
import sys

import segno

from explainers import open_study
from explainers.export.notice_page import export_notice
from tests.support.loan_factories import save_loan_files


def test_verify_command_accepts_record_in_new_process_and_reports_changes(whybench, tmp_path):
    paths = save_loan_files(tmp_path)
    file = tmp_path / "record.json"
    assert whybench("record", *paths, "--row", 1, "--cutoff", 0.3, "--out", file).code == 0
    command = [sys.executable, "-c", "from explainers.cli import main; main()", "verify"]
    subprocess_result = subprocess.run(
        [*command, file, *paths], capture_output=True, text=True, check=False
    )
    record = json.loads(file.read_bytes())
    assert (subprocess_result.returncode, subprocess_result.stdout.split()[-1]) == (
        0,
        record["fingerprint"],
    )

    other_cutoff_result = whybench("verify", file, *paths, "--cutoff", 0.6)
    assert (other_cutoff_result.code, other_cutoff_result.out.splitlines()[0]) == (
        1,
        "The settings differ in “cutoff”.",
    )
    file.write_text(json.dumps(record | {"baseline": 0.25}))
    edited = whybench("verify", file, *paths)
    assert edited.code == 1
    assert "“baseline” is 0.25 in the record" in edited.out
    assert whybench("verify", paths[1], *paths).code == 2
    assert "no row 120" in whybench("record", *paths, "--row", 120).err


def test_export_notice_contains_fingerprint_and_qr_code(whybench, tmp_path):
    paths = save_loan_files(tmp_path)
    fingerprint = json.loads(whybench("record", *paths, "--row", 2).out)["fingerprint"]
    page = export_notice(open_study(*paths), 2, "all", "html").decode()
    assert f"<code>{fingerprint}</code>" in page
    segno.make_qr(fingerprint, error="m").save(tmp_path / "code.png", scale=8)
    (encoded_png,) = re.findall('src="data:image/png;base64,(.*?)"', page)
    assert base64.b64decode(encoded_png) == (tmp_path / "code.png").read_bytes()
