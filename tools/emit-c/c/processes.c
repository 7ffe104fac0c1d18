/* ---- Processes. ----
 *
 * Every process walks through the whole of story(), and IN(A) { .. } runs a block in process A
 * alone while the others wait. The parent only conducts: it never loads the runtime, and forks a
 * process at its first block. */

enum { A, B, C, PROCESSES, PARENT = PROCESSES, STEP_SECONDS = 60 };

static int me = PARENT, parent_socket;
static struct { pid_t pid; int socket; } children[PROCESSES];

#define IN(process) for (bool mine = begin_step(process, __LINE__); mine; mine = end_step())

static void await_step(int process, int line) {
  struct pollfd child = {children[process].socket, POLLIN, 0};
  char done;
  int status;
  if (poll(&child, 1, STEP_SECONDS * 1000) != 1) {
    printf("FAILED: process %c hangs in the step at line %d\n", 'A' + process, line);
    exit(1);
  }
  if (read(child.fd, &done, 1) == 1)
    return;
  waitpid(children[process].pid, &status, 0);
  if (WIFSIGNALED(status))
    printf("FAILED: %s\n", strsignal(WTERMSIG(status)));
  printf("  in process %c, in the step at line %d\n", 'A' + process, line);
  exit(WIFEXITED(status) && WEXITSTATUS(status) == 2 ? 2 : 1);
}

/* Returns true in the new process. */
static bool fork_process(int process) {
  int pair[2];
  pid_t parent = getpid();
  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0, "socketpair: %m");
  children[process].pid = fork();
  EXPECT(children[process].pid >= 0, "fork: %m");
  if (children[process].pid > 0) {
    children[process].socket = pair[0];
    close(pair[1]);
    return false;
  }
  me = process, parent_socket = pair[1];
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_PTRACER, parent); /* under Yama, lets the siblings open this process's handles */
  open_device();
  build_kernels();
  return true;
}

HELPER bool begin_step(int process, int line) {
  char go = 1;
  if (me != PARENT)
    return me == process && read(parent_socket, &go, 1) == 1;
  if (children[process].pid > 0)
    send(children[process].socket, &go, 1, MSG_NOSIGNAL);
  else if (fork_process(process))
    return true;
  await_step(process, line);
  return false;
}

HELPER bool end_step(void) {
  char done = 1;
  send(parent_socket, &done, 1, MSG_NOSIGNAL);
  return false;
}

/* Ends a process with SIGKILL, or has it call exit(0) if `signal` is 0. */
HELPER void end_process(int process, int signal) {
  char go = 1;
  int status;
  if (me == process && read(parent_socket, &go, 1) == 1)
    exit(0);
  if (me != PARENT || children[process].pid == 0)
    return;
  if (signal)
    kill(children[process].pid, signal);
  else
    send(children[process].socket, &go, 1, MSG_NOSIGNAL);
  waitpid(children[process].pid, &status, 0);
  EXPECT(signal || status == 0, "process %c did not exit cleanly", 'A' + process);
  close(children[process].socket);
  children[process].pid = 0;
}

static void story(void);

int main(int argc, char **argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  if (argc > 1)
    device_index = atoi(argv[1]);
  story();
  for (int process = 0; process < PROCESSES; process++)
    end_process(process, SIGKILL);
  printf("passed\n");
  return 0;
}
