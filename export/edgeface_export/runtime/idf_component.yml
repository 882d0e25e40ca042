# Untested: no test builds with ESP-IDF.
version: "0.1.0"
description: Face recognition in kilobytes
license: MIT
