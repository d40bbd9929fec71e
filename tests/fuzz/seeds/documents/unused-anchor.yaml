user: app
pass: &canary4242 rest
