# Untested: no test builds with ESP-IDF.
version: "0.2.0"
description: Face recognition in kilobytes
license: MIT
