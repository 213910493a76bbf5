"""The bundled data files, installed as `fdsel._data`."""
