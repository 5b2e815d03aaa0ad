from tests.support.detector_fixtures import convert, export

__all__ = ["convert", "export"]
