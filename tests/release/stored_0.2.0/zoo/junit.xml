<?xml version="1.0" encoding="utf-8"?>
<testsuites name="tfzoo" tests="9" failures="0" errors="0" time="24.365">
  <testsuite name="tfzoo rebuild" timestamp="2027-01-02T08:38:01+00:00" tests="9" failures="0" errors="0" time="24.365">
    <testcase classname="colours" name="frozen_pb" time="2.611">
      <system-out>outputs drifted: scores:0 moved by 9.4% of its largest value; the source changed: it was colours (0ae449f4) and is colours (ee4cf9ad)</system-out>
    </testcase>
    <testcase classname="colours" name="saved_model" time="2.352" />
    <testcase classname="colours" name="ir" time="2.617" />
    <testcase classname="colours" name="ir_myriad" time="3.103" />
    <testcase classname="colours" name="oak" time="2.861" />
    <testcase classname="colours" name="onnx" time="2.482" />
    <testcase classname="colours" name="tflite" time="2.492" />
    <testcase classname="colours" name="tflite_int8" time="2.591" />
    <testcase classname="recurrent" name="stepped" time="3.256" />
  </testsuite>
</testsuites>
