"""Fingerprints of records and studies as labeled QR codes."""

from dataclasses import dataclass

import segno

from explainers.core.study import Study
from explainers.export.records.creation import record
from explainers.export.records.hashes import compute_input_hashes
from explainers.utils.i18n import translate

_PIXELS_PER_MODULE = 8


@dataclass(frozen=True)
class FingerprintQrCode:
    """A QR code that holds only a fingerprint: no URL and no row data."""

    label: str
    fingerprint: str

    @property
    def data_url(self) -> str:
        """The QR code, as the data URL of a PNG."""
        return segno.make_qr(self.fingerprint, error="m").png_data_uri(scale=_PIXELS_PER_MODULE)


def build_record_qr_code(study: Study, row_index: int) -> FingerprintQrCode:
    """Return the QR code for the record of the row at `row_index`."""
    return FingerprintQrCode(
        translate("Record fingerprint"), record(study, row_index)["fingerprint"]
    )


def build_study_qr_code(study: Study) -> FingerprintQrCode:
    """Return the QR code for the study fingerprint, which all of its records contain."""
    return FingerprintQrCode(
        translate("Study fingerprint"), compute_input_hashes(study)["study_fingerprint"]
    )
