// A host in C99: loads an array, asks for a bounded answer, and follows a running query.
#include <circa/circa.h>
#include <stdio.h>
#include <stdlib.h>

enum { kRows = 2000000 };

// One DOUBLE column as an Arrow C stream. A host that has an Arrow library gets its stream from
// that. This structure owns all memory, so a release frees nothing.
typedef struct {
  const void* buffers[2];  // no validity bitmap, then the values
  struct ArrowSchema field, *fields;
  struct ArrowArray column, *columns;
} Source;

static void ReleaseSchema(struct ArrowSchema* schema) { schema->release = NULL; }
static void ReleaseArray(struct ArrowArray* array) { array->release = NULL; }
static void ReleaseStream(struct ArrowArrayStream* stream) { stream->release = NULL; }

static int GetSchema(struct ArrowArrayStream* stream, struct ArrowSchema* out) {
  Source* source = stream->private_data;
  source->field = (struct ArrowSchema){.format = "g", .name = "price", .release = ReleaseSchema};
  source->fields = &source->field;
  *out = (struct ArrowSchema){
      .format = "+s", .n_children = 1, .children = &source->fields, .release = ReleaseSchema};
  return 0;
}

static int GetNext(struct ArrowArrayStream* stream, struct ArrowArray* out) {
  Source* source = stream->private_data;
  *out = (struct ArrowArray){0};  // the end of the stream
  if (source->columns != NULL) return 0;
  source->column = (struct ArrowArray){
      .length = kRows, .n_buffers = 2, .buffers = source->buffers, .release = ReleaseArray};
  source->columns = &source->column;
  *out = source->column;
  out->n_buffers = 1;
  out->n_children = 1;
  out->children = &source->columns;
  return 0;
}

static const char* GetLastError(struct ArrowArrayStream* stream) {
  (void)stream;
  return NULL;
}

static void Check(circa_status status) {
  if (status == CIRCA_OK) return;
  fprintf(stderr, "%s\n", circa_last_error());
  exit(EXIT_FAILURE);
}

// Prints and frees a result, and says whether its interval holds `truth`.
static int Show(circa_result* result, double truth) {
  double low, high;
  circa_info info = {.size = sizeof info};
  Check(circa_result_number(result, 0, 1, &low));
  Check(circa_result_number(result, 0, 2, &high));
  Check(circa_result_info(result, &info));
  printf("from %.3f to %.3f after %llu rows\n", low, high, (unsigned long long)info.rows_read);
  circa_result_free(result);
  return low <= truth && truth <= high;
}

int main(void) {
  static double prices[kRows];
  for (int i = 0; i < kRows; ++i) prices[i] = i % 1000;
  const double truth = 749.5;  // the mean of those from 500

  circa_database* database;
  const circa_database_options caps = {.size = sizeof caps, .threads = 2, .memory_limit = 1 << 28};
  Check(circa_open(&caps, &database));
  Source source = {.buffers = {NULL, prices}};
  struct ArrowArrayStream rows = {GetSchema, GetNext, GetLastError, ReleaseStream, &source};
  Check(circa_load(database, "sales", &rows, NULL, NULL));

  const circa_parameter least = {.kind = CIRCA_REAL, .real = 500};
  const circa_query_options options = {
      .size = sizeof options, .parameters = &least, .parameter_count = 1};
  circa_result* result;
  Check(circa_query(database, "SELECT avg(price) FROM sales WHERE price >= $1 ERROR WITHIN 1%",
                    &options, &result));
  int holds = Show(result, truth);

  circa_stream* stream;
  Check(circa_query_stream(database, "SELECT avg(price) FROM sales WHERE price >= $1", &options,
                           &stream));
  while (Check(circa_stream_next(stream, &result)), result != NULL) holds &= Show(result, truth);
  circa_stream_free(stream);

  // A mistake is a code and a message.
  const circa_status status = circa_query(database, "SELECT cost FROM sales", NULL, NULL);
  printf("Circa %s says: %s\n", circa_version(), circa_last_error());
  circa_database_free(database);
  return holds && status == CIRCA_ERROR ? EXIT_SUCCESS : EXIT_FAILURE;
}
