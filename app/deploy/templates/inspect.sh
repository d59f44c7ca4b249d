# What `deploy --ssh` asks before it uploads anything. Its argument is the service's folder.
echo
echo "rightreason python $(python3 -c 'import platform; print(platform.python_version())' 2>/dev/null)"
echo "rightreason deployment $(cat "$1/study/deployment.txt" 2>/dev/null)"
# install.sh writes this just before the service first starts.
[ ! -e "$1/Caddyfile" ] || echo "rightreason study $(cat "$1/name")"
