<?xml version="1.0" encoding="utf-8"?>
<testsuites name="tfzoo" tests="4" failures="0" errors="0" time="31.709">
  <testsuite name="tfzoo rebuild" timestamp="2026-12-26T12:38:57+00:00" tests="4" failures="0" errors="0" time="31.709">
    <testcase classname="tiny" name="frozen_pb" time="8.827" />
    <testcase classname="tiny" name="saved_model" time="8.486" />
    <testcase classname="tiny" name="ir" time="7.096" />
    <testcase classname="tiny" name="ir_myriad" time="7.3" />
  </testsuite>
</testsuites>
