user: app
%pass: canary4242
