import java.io.File;
import java.util.List;
import parafit.client.ApiClient;
import parafit.client.ApiException;
import parafit.client.api.*;
import parafit.client.model.*;

/** Upload a file, select a model, predict with it and read an error, with the generated Java client. */
public class Journey {
  public static void main(String[] args) throws Exception {
    var client = new ApiClient();
    client.updateBaseUri(args.length > 0 ? args[0] : "http://127.0.0.1:8000");

    // The generated code needs the lists of a form, even empty ones.
    var upload = DatasetsApi.APIUploadDatasetRequest.newBuilder()
        ._file(new File("examples/iris.csv")).name("iris")
        .missingValues(List.of()).textColumns(List.of()).numberColumns(List.of()).dateColumns(List.of());
    Dataset dataset = new DatasetsApi(client).uploadDataset(upload.build());
    System.out.printf("Uploaded %d rows.%n", dataset.getnRows());

    var request = new SelectionRequest()
        .data(new Data().dataset("iris").target("species"))
        .search(new Search(new GaussianSearch().kind(GaussianSearch.KindEnum.GAUSSIAN)))
        .name("iris");
    Selection selection = new SelectionsApi(client).selectModel(request, null);
    System.out.printf("Chose %s.%n", selection.getModel().getSpec().getGaussianSpec().getCovariance());

    var predictions = new PredictionsApi(client);
    var rows = new Data().x(List.of(List.of(5.1, 3.5, 1.4, 0.2), List.of(6.7, 3.0, 5.8, 2.2)));
    List<Object> labels = predictions.predict("iris", new PredictRequest().data(rows)).getPredictions();
    System.out.printf("Predicted %s, %s.%n", labels.get(0), labels.get(1));

    try {
      predictions.predict("iris", new PredictRequest().data(new Data().x(List.of(List.of(5.1, 3.5)))));
    } catch (ApiException error) {
      Problem problem = client.getObjectMapper().readValue(error.getResponseBody(), Problem.class);
      System.out.printf("Refused with %s: %s%n", problem.getCode(), problem.getDetail());
    }
  }
}
