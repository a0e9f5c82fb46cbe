package dev.bulkhead.runtime.host;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import javax.xml.XMLConstants;
import javax.xml.parsers.DocumentBuilder;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.parsers.ParserConfigurationException;
import javax.xml.transform.Transformer;
import javax.xml.transform.TransformerException;
import javax.xml.transform.TransformerFactory;
import javax.xml.transform.dom.DOMSource;
import javax.xml.transform.stream.StreamResult;
import org.w3c.dom.Document;
import org.w3c.dom.Element;
import org.w3c.dom.Node;
import org.xml.sax.SAXException;
import org.xml.sax.helpers.DefaultHandler;

/** Reads and writes XML that others wrote. A document type is refused, so no entity leads to a file or an address. */
public final class XmlDocuments {
    private static final String DEEPEST = "100";

    private XmlDocuments() {}

    /** The root element. Empty if the input is not such XML. */
    public static Optional<Element> read(InputStream input) throws IOException {
        try {
            DocumentBuilderFactory factory = DocumentBuilderFactory.newDefaultInstance();
            factory.setFeature(XMLConstants.FEATURE_SECURE_PROCESSING, true);
            factory.setFeature("http://apache.org/xml/features/disallow-doctype-decl", true);
            factory.setAttribute("jdk.xml.maxElementDepth", DEEPEST);
            DocumentBuilder builder = factory.newDocumentBuilder();
            // Without one, it prints each error on stderr.
            builder.setErrorHandler(new DefaultHandler());
            return Optional.of(builder.parse(input).getDocumentElement());
        } catch (SAXException malformed) {
            return Optional.empty();
        } catch (ParserConfigurationException e) {
            throw new IllegalStateException("the JDK's parser has these features", e);
        }
    }

    /** The elements that a path of names leads to. */
    public static List<Element> find(Element from, String... path) {
        List<Element> found = List.of(from);
        for (String name : path) {
            List<Element> children = new ArrayList<>();
            for (Element parent : found) {
                for (Node node = parent.getFirstChild(); node != null; node = node.getNextSibling()) {
                    if (node instanceof Element child && child.getTagName().equals(name)) {
                        children.add(child);
                    }
                }
            }
            found = children;
        }
        return found;
    }

    /** The text of the first such element, or none. */
    public static String text(Element from, String... path) {
        return find(from, path).stream().findFirst().map(XmlDocuments::textOf).orElse("");
    }

    public static String textOf(Element element) {
        return element.getTextContent().strip();
    }

    public static byte[] write(Document document) throws IOException {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        try {
            Transformer copy = TransformerFactory.newDefaultInstance().newTransformer();
            copy.transform(new DOMSource(document), new StreamResult(output));
        } catch (TransformerException e) {
            throw new IOException(e);
        }
        return output.toByteArray();
    }
}
