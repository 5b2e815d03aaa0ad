description: A convolution for the device, and a running sum for the host
source: {url: checkpoint/tiny}
outputs: ["running_sum:0"]
